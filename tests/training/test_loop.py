import numpy as np
import pytest

from straddled import StraddledError, names
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.nn.losses import mean_loss
from straddled.training.config import TrainingConfig
from straddled.training.loop import fit

STRADDLED = resolve("straddled")


def random_rows(count, columns=10, **options):
    return split(Dataset.of(np.random.default_rng(0).random((count, columns))), "minmax", 0, **options)


@pytest.mark.parametrize("name", names())
def test_every_initializer_learns(name, sensors):
    config = TrainingConfig(resolve(name), optimizer="adam", learning_rate=0.003, batch_size=32, epochs=30)
    assert fit(config, split(Dataset.of(sensors().to_numpy()), "minmax", 0)).kept.val_loss < 0.1  # the means: 0.24


def test_dead_units_of_straddled():
    assert fit(TrainingConfig(STRADDLED, epochs=5), random_rows(100)).dead_units == [54, 23, 54]


@pytest.mark.parametrize("count", [2, 5, 17, 18, 21])
def test_few_rows_train_with_batch_16(count):
    history = fit(TrainingConfig(STRADDLED, batch_size=16, epochs=3), random_rows(count)).history
    assert list(history.epoch) == [0, 1, 2, 3]
    assert history.train_loss[-1] < history.train_loss[0]


@pytest.mark.parametrize("output", ["linear", "sigmoid"])
def test_a_wild_learning_rate_is_marked_diverged(output):
    config = TrainingConfig(resolve("he_normal"), output=output, learning_rate=1e4, epochs=20)
    assert fit(config, random_rows(100)).status == "diverged"


def test_standardised_data_with_a_sigmoid_output_is_refused():
    with pytest.raises(StraddledError, match="output='linear'"):
        TrainingConfig(STRADDLED, scale="standard")


def test_a_watcher_can_stop_a_run():
    result = fit(TrainingConfig(STRADDLED), random_rows(50), callback=lambda point: point.epoch == 3)
    assert (result.status, result.kept_epoch) == ("stopped", 3)


def test_early_stopping_keeps_the_weights_that_were_best_on_tuning_rows():
    rows = random_rows(60, tuning=True)
    config = TrainingConfig(resolve("he_normal"), (64, 2, 64), optimizer="adam", learning_rate=0.01, patience=10)
    result = fit(config, rows)
    assert result.kept_epoch == result.history.tuning_loss.argmin() < len(result.history) - 1 < 1000
    assert mean_loss("rmse", result.network, rows.validation, rows.scaler.fill) == pytest.approx(result.kept.val_loss)
