"""The Keras engine: stock `fit`, on the paper's own stack."""

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from ...adapters.exports.keras import to_keras
from ...core.blocks import blocks
from ...core.errors import StraddledError
from ...core.spelling import spelled
from ...nn.losses import RMSE_FLOOR, imputed
from ...nn.network import Network
from ..config import TrainingConfig
from ..framework import Checkpoint
from ..objective import Objective
from ..optimizers import MOMENTUM

MEASURED_ROWS = 4096
# Keras's own, against which the parity test holds our rules.
OPTIMIZERS = {
    "sgd": keras.optimizers.SGD,
    "momentum": partial(keras.optimizers.SGD, momentum=MOMENTUM),
    "adam": keras.optimizers.Adam,
}


class DenseEngine:
    def __init__(self, network: Network, config: TrainingConfig, fill: np.ndarray) -> None:
        self.template = network
        self.fill = fill
        self.model = to_keras(network)
        self.model.compile(_optimizer(config), loss=partial(row_losses, config.loss))

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        self.model.optimizer.learning_rate = rate
        targets = rows[order]
        inputs = imputed(targets, self.fill)
        return float(self.model.fit(inputs, targets, batch_size, shuffle=False, verbose=0).history["loss"][0])

    def loss(self, rows: np.ndarray) -> float:
        return float(self.model.evaluate(imputed(rows, self.fill), rows, MEASURED_ROWS, verbose=0))

    def weights(self) -> Any:
        return self.template.with_arrays(self.model.get_weights())


class ModelEngine:
    """A Keras model of any architecture."""

    def __init__(self, checkpoint: Checkpoint, config: TrainingConfig, fill: np.ndarray) -> None:
        self.checkpoint = checkpoint
        self.fill = fill
        objective = Objective(checkpoint.trainable.calling, config.loss, ops, _losses_of_any_shape)
        self.judged = _Judged(checkpoint.model(), objective)
        self.judged.compile(_optimizer(config))

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        self.judged.optimizer.learning_rate = rate
        pairs = self.checkpoint.trainable.inputs_and_targets(rows[order], self.fill)
        return float(self.judged.fit(pairs, None, batch_size, shuffle=False, verbose=0).history["loss"][0])

    def loss(self, rows: np.ndarray) -> float:
        pairs = self.checkpoint.trainable.inputs_and_targets(rows, self.fill)
        return float(self.judged.evaluate(pairs, None, next(blocks(*rows.shape)).stop, verbose=0))

    def weights(self) -> Checkpoint:
        return Checkpoint.of(self.checkpoint.trainable, self.checkpoint.run, self.judged.model)


class _Judged(keras.Model):
    """Adds the objective to the losses that the model adds itself. Keras tells each layer within whether it trains."""

    def __init__(self, model: keras.Layer, objective: Objective) -> None:
        super().__init__(name="judged", autocast=False)
        self.model = model
        self.objective = objective
        self.built = True

    def call(self, pair: Any, training: bool = False) -> Any:
        inputs, targets = pair
        self.add_loss(ops.cast(self.objective(self.model, inputs, targets), "float32"))
        return targets


def _optimizer(config: TrainingConfig) -> keras.optimizers.Optimizer:
    if config.optimizer not in OPTIMIZERS:
        raise StraddledError(f"Keras has no {config.optimizer}. Use {spelled('optimizer', 'adam')}, or another engine.")
    return OPTIMIZERS[config.optimizer](float(config.learning_rate), weight_decay=config.weight_decay or None)


def row_losses(loss: str, targets: Any, outputs: Any, logits: bool = False) -> Any:
    """Each row's reconstruction loss, without its blank targets."""
    present = ops.logical_not(ops.isnan(targets))
    targets = ops.where(present, targets, 0.0)
    weights = ops.cast(present, "float32")
    cells = ops.binary_crossentropy(targets, outputs, logits) if loss == "bce" else ops.square(outputs - targets)
    means = ops.sum(cells * weights, axis=1) / ops.sum(weights, axis=1)
    return ops.sqrt(means + RMSE_FLOOR) if loss == "rmse" else means


def _losses_of_any_shape(loss: str, outputs: Any, targets: Any, logits: bool) -> Any:
    if loss == "cross_entropy":
        return ops.sparse_categorical_crossentropy(ops.reshape(targets, [-1]), outputs, from_logits=True)
    count = ops.shape(targets)[0]
    return row_losses(loss, ops.reshape(targets, [count, -1]), ops.reshape(outputs, [count, -1]), logits)
