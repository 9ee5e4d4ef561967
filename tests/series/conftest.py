import pytest

import straddled


@pytest.fixture(scope="session")
def model(plant):
    return straddled.train(plant(), time="time", window=24, epochs=3).model


@pytest.fixture
def later(plant):
    """Normal rows that the model has not seen, and of which it flags none."""
    return plant(600, seed=3, start="2026-02-02")
