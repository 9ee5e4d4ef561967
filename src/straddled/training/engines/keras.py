"""The Keras engine: stock `fit`, on the paper's own stack."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ...adapters.keras import to_keras
from ...nn.losses import RMSE_FLOOR, imputed
from ...nn.network import Network
from ..blueprint import Checkpoint
from ..config import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, TrainingConfig


class KerasEngine:
    def __init__(self, network: Network | Checkpoint, config: TrainingConfig, fill: np.ndarray) -> None:
        self.template, self.config, self.fill = network, config, fill
        self.model = to_keras(network) if isinstance(network, Network) else network.model()
        self.packing = None if isinstance(network, Network) else network.blueprint.packing
        rate = config.learning_rate
        optimizer = (
            keras.optimizers.Adam(rate, *ADAM_BETAS, epsilon=ADAM_EPSILON)
            if config.optimizer == "adam"
            else keras.optimizers.SGD(rate, momentum=MOMENTUM if config.optimizer == "momentum" else 0.0)
        )
        self.model.compile(optimizer, loss=config.loss if callable(config.loss) else self._row_losses)

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        self.model.optimizer.learning_rate = rate
        return float(self.model.fit(*self._pair(rows[order]), batch_size, shuffle=False, verbose=0).history["loss"][0])

    def loss(self, rows: np.ndarray) -> float:
        return float(self.model.evaluate(*self._pair(rows), 4096, verbose=0))

    def network(self) -> Network | Checkpoint:
        if isinstance(self.template, Checkpoint):
            return Checkpoint.of(self.template.blueprint, self.model)
        return self.template.with_arrays(self.model.get_weights())

    def _pair(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.packing.unpack(rows) if self.packing else (imputed(rows, self.fill), rows)

    def _row_losses(self, targets: Any, outputs: Any) -> Any:
        if self.config.loss == "cross_entropy":
            return ops.sparse_categorical_crossentropy(ops.reshape(targets, [-1]), outputs, from_logits=True)
        if isinstance(self.template, Checkpoint):  # reshaping would hide the logits that Keras keeps for bce
            targets, outputs = (ops.reshape(part, [ops.shape(part)[0], -1]) for part in (targets, outputs))
        present = ops.logical_not(ops.isnan(targets))
        targets, weights = ops.where(present, targets, 0.0), ops.cast(present, "float32")
        bce = self.config.loss == "bce"
        cells = ops.binary_crossentropy(targets, outputs) if bce else ops.square(outputs - targets)
        means = ops.sum(cells * weights, axis=1) / ops.sum(weights, axis=1)
        return ops.sqrt(means + RMSE_FLOOR) if self.config.loss == "rmse" else means


engine = KerasEngine
