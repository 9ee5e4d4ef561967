"""Users' own models in training."""

import random

import keras
import mlflow.pyfunc
import numpy as np
import pytest
import torch
from torch import nn

import straddled
from straddled.data.dataset import Dataset
from straddled.training.presets import config_for
from straddled.training.tasks import TrainingTask

ROWS = np.random.default_rng(0).random((81, 4), np.float32)  # of which 65 train: a batch of 64, and one row


def test_batch_normalisation_survives_a_last_batch_of_one_row():
    def make():
        return nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3), nn.Linear(3, 4))

    result = straddled.train(ROWS, architecture=make, initializer="he_normal", epochs=2)
    assert len(result.split.train) == 65 and result.curves.val_loss.is_monotonic_decreasing


def torch_dropout():
    return nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.3), nn.Linear(8, 4))


def keras_dropout():
    return keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(8), keras.layers.Dropout(0.3), keras.layers.Dense(4)]
    )


@pytest.mark.parametrize("make", [torch_dropout, keras_dropout])
def test_each_run_has_its_own_dropout_and_the_callers_generators_are_left_alone(make):
    def draws():
        return torch.rand(1).item(), random.random(), np.random.rand()

    def seed():
        torch.manual_seed(5), random.seed(5), np.random.seed(5)

    data = Dataset.of(ROWS)
    config = config_for(data, "straddled", architecture=make, epochs=1, batch_size=None)
    split = TrainingTask(config).split(data)
    seed()
    losses = [TrainingTask(config, run).train(data, split, lambda _: None).kept.train_loss for run in (0, 1, 0)]
    after = draws()
    seed()
    assert losses[0] == losses[2] != losses[1] and after == draws()


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, rows):
        return self.layer(rows if rows.mean() > 0 else -rows)


def test_a_forward_that_branches_on_the_data_is_saved(tmp_path):
    result = straddled.train(ROWS, architecture=Branching, initializer="he_normal", epochs=1, out=tmp_path)
    saved = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    for rows in (ROWS, -ROWS):
        np.testing.assert_allclose(saved.predict(rows), result.model.predict(rows), atol=1e-6)


def test_a_factorys_model_is_brought_to_the_cpu():
    class Elsewhere(nn.Linear):
        """Stands for one on a GPU, which takes no tensor from the CPU until it is moved."""

        moved = False

        def cpu(self):
            self.moved = True
            return super().cpu()

        def forward(self, rows):
            assert self.moved
            return super().forward(rows)

    assert (
        len(straddled.train(ROWS, architecture=lambda: Elsewhere(4, 4), initializer="he_normal", epochs=1).curves) == 2
    )


def test_a_keras_model_requires_the_back_end_that_it_ran_on(tmp_path, monkeypatch):
    result = straddled.train(ROWS, architecture=keras_dropout, initializer="he_normal", epochs=0)
    monkeypatch.setattr(keras.backend, "backend", lambda: "torch")
    result.model.save(tmp_path / "m")
    requirements = (tmp_path / "m" / "requirements.txt").read_text()
    assert "torch==" in requirements and "tensorflow" not in requirements
