import subprocess
import sys
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import torch

from straddled import StraddledError
from straddled.data.dataset import Dataset
from straddled.data.named import synthetic
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.nn.activations import Activation, ActivationName
from straddled.nn.losses import imputed, row_losses
from straddled.nn.network import Architecture, Layer, Network
from straddled.training.config import TrainingConfig
from straddled.training.engines import engine_maker, engine_name
from straddled.training.engines import keras as keras_engine
from straddled.training.engines.torch.losses import losses_of_any_shape
from straddled.training.loop import fit
from straddled.training.optimizers import OPTIMIZERS

ENGINES = ["native", "torch", "keras"]


@pytest.fixture(scope="module")
def rows():
    """With blanks, and with more rows than the native engine's block."""
    rng = np.random.default_rng(0)
    values = rng.random((700, 3)) @ rng.random((3, 7))
    values[rng.random(values.shape) < 0.05] = np.nan
    return split(Dataset.of(values), "minmax", 0)


# benchmarks/parity.py runs all 1,000 epochs on every engine.
@pytest.mark.parametrize(("engine", "epochs"), [("native", 1000), ("torch", 100), ("keras", 20)])
@pytest.mark.parametrize("name", ["straddled", "identity"])
def test_curves_match_the_papers_own_code(shared, name, engine, epochs):
    data = synthetic()
    data = replace(data, rows=data.rows[:4000], validation=replace(data, rows=data.rows[4000:]))
    reference = pd.read_csv(shared / "reference" / "synthetic_curves.csv").query("initializer == @name")[:epochs]
    history = fit(TrainingConfig(resolve(name), engine=engine, epochs=epochs), split(data, "minmax", 0)).history[1:]
    for key in ("train_loss", "val_loss"):
        np.testing.assert_allclose(history[key], reference[key], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam", "learning_rate": 0.003, "batch_size": 24},
        {"optimizer": "momentum", "batch_size": 530, "loss": "bce", "activation": "leaky_relu"},
        {"batch_size": 50, "loss": "mse", "activation": "gelu", "output": "linear"},
        {"batch_size": 50, "loss": "mse", "initializer": resolve("pca")},
    ],
)
def test_engines_give_the_same_curve_and_weights(rows, settings):
    config = replace(TrainingConfig(resolve("glorot_uniform"), (9, 2, 5), epochs=5), **settings)
    native, *others = (fit(replace(config, engine=engine), rows) for engine in ENGINES)
    assert native.history.val_loss[-1] != native.history.val_loss[0]
    for other in others:
        for key in ("train_loss", "val_loss"):
            np.testing.assert_allclose(other.history[key], native.history[key], atol=1e-5)
        for name, array in native.network.arrays.items():
            np.testing.assert_allclose(other.network.arrays[name], array, atol=1e-4)


@pytest.mark.parametrize("engine", ["native", "torch"])
@pytest.mark.parametrize("activation", get_args(ActivationName))
@pytest.mark.parametrize(("loss", "output"), [("rmse", "sigmoid"), ("mse", "linear"), ("bce", "sigmoid")])
def test_gradients_pass_finite_differences(rows, engine, activation, loss, output):
    config = TrainingConfig(
        resolve("he_normal"), (4, 3), activation, output, loss=loss, learning_rate=1.0, engine=engine
    )
    start = fit(replace(config, epochs=1, learning_rate=0.01), rows).network  # its biases are off ReLU's corner
    trainer = engine_maker(config)(start, config, rows.scaler.fill)
    trainer.epoch(rows.train, np.arange(len(rows.train)), len(rows.train), 1.0)
    precise = Network(tuple(Layer(x.kernel.astype(float), x.bias.astype(float), x.activation) for x in start.layers))

    def loss_with(array, index, shift):
        array[index] += shift
        value = row_losses(loss, precise(imputed(rows.train, rows.scaler.fill)), rows.train).mean()
        array[index] -= shift
        return value

    for name, array in precise.arrays.items():
        slopes = [(loss_with(array, i, 1e-7) - loss_with(array, i, -1e-7)) / 2e-7 for i in np.ndindex(array.shape)]
        np.testing.assert_allclose((array - trainer.weights().arrays[name]).ravel(), slopes, atol=2e-5)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_exact_row_has_a_finite_gradient(engine):
    rows = split(Dataset.of(np.random.default_rng(0).random((20, 4))), "none", 0)
    result = fit(TrainingConfig(resolve("identity"), (4,), output="linear", epochs=2, engine=engine), rows)
    assert result.status == "finished"
    assert result.history.val_loss.max() < 1e-6


def test_an_engine_that_lacks_the_device_names_the_one_that_has_it():
    assert engine_name(TrainingConfig(resolve("straddled"))) == "native"
    with pytest.raises(StraddledError, match="engine='torch'"):
        engine_name(TrainingConfig(resolve("straddled"), engine="native", device="cuda"))


EVERY_ACTIVATION = [*map(Activation, get_args(ActivationName)), Activation("leaky_relu", 0.3)]


@pytest.mark.parametrize("activation", EVERY_ACTIVATION, ids=str)
def test_engines_agree_on_any_hidden_and_output_activation(rows, activation):
    """A user's own chain may end in any of them, and `sample_associated` trains it."""
    rng = np.random.default_rng(0)
    network = Architecture((7, 5, 7), (activation,) * 2).with_kernels([rng.normal(size=s) for s in [(7, 5), (5, 7)]])
    steps = {}
    for name in ENGINES:
        config = TrainingConfig(resolve("identity"), loss="mse", engine=name)
        engine = engine_maker(config)(network, config, rows.fill)
        loss = engine.epoch(rows.train, np.arange(len(rows.train)), len(rows.train), 0.1)
        assert loss == pytest.approx(
            row_losses("mse", network(imputed(rows.train, rows.fill)), rows.train).mean(), 1e-4
        )
        steps[name] = np.concatenate(list(engine.weights().arrays.values()), axis=None)
    for name in ENGINES[1:]:
        np.testing.assert_allclose(steps[name], steps["native"], atol=2e-5)


@pytest.mark.parametrize("loss", ["rmse", "mse", "bce"])
def test_each_backend_has_the_same_loss(loss):
    outputs, targets = np.random.default_rng(0).uniform(0.02, 0.98, (2, 30, 7)).astype(np.float32)
    targets[::3, 2] = np.nan
    expected = row_losses(loss, outputs, targets)
    np.testing.assert_allclose(losses_of_any_shape(loss, torch.tensor(outputs), torch.tensor(targets)), expected, 1e-5)
    np.testing.assert_allclose(keras_engine.row_losses(loss, targets, outputs), expected, 1e-5)


@pytest.mark.parametrize(("name", "decay"), [*((name, 0.0) for name in OPTIMIZERS), ("adam", 2.0), ("soap", 2.0)])
def test_engines_agree_on_every_optimizer(rows, name, decay):
    config = TrainingConfig(resolve("he_normal"), (4,), optimizer=name, learning_rate=0.01, batch_size=100, epochs=2)
    config = replace(config, weight_decay=decay)
    engines = ENGINES if name in keras_engine.OPTIMIZERS else ["native", "torch"]
    native, *others = (fit(replace(config, engine=engine), rows).history.val_loss for engine in engines)
    for other in others:
        np.testing.assert_allclose(other, native, atol=1e-5)


@pytest.mark.parametrize("layers", [(9, 2, 5), (200, 3, 97)], ids=["whole sides", "spans"])
def test_engines_agree_on_soap_through_several_turns_of_its_bases(rows, layers):
    config = TrainingConfig(resolve("he_normal"), layers, "tanh", optimizer="soap", learning_rate=0.002)
    config = replace(config, batch_size=50, epochs=3)
    native, other = (fit(replace(config, engine=engine), rows) for engine in ("native", "torch"))
    assert native.history.val_loss[-1] < 0.95 * native.history.val_loss[0]
    np.testing.assert_allclose(other.history.val_loss, native.history.val_loss, rtol=1e-3)


def test_keras_says_that_it_has_no_soap(rows):
    with pytest.raises(StraddledError, match="Keras has no soap"):
        fit(TrainingConfig(resolve("he_normal"), optimizer="soap", engine="keras"), rows)


def test_the_engine_is_compiled_before_the_first_runs_clock_starts():
    script = """
import numpy as np, straddled
from straddled.training.engines.native.passes import sweep

@straddled.register("spy")
class Spy:
    def draw(self, shape, rng):
        ready.append(list(sweep.signatures))
        return rng.normal(0, 0.1, shape.axes)

ready = []
straddled.train(np.random.default_rng(0).random((50, 3)), initializer="spy", epochs=1)
assert ready[0] and ready[0] == sweep.signatures
"""
    subprocess.run([sys.executable, "-c", script], check=True)
