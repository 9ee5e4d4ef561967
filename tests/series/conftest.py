import pytest

import straddled


@pytest.fixture(scope="session")
def model(plant):
    return straddled.train(plant(), time="time", window=24, epochs=3).model


@pytest.fixture(scope="session")
def folder(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "model"
    model.save(path)
    return path


@pytest.fixture
def later(plant):
    """Normal rows that the model has not seen, and of which it flags none."""
    return plant(600, seed=3, start="2026-02-02")
