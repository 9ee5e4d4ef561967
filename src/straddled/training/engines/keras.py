"""The Keras engine: stock `fit`, on the paper's own stack."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ...adapters.keras import to_keras
from ...core.losses import RMSE_FLOOR, imputed, mean_loss
from ...core.network import Network
from ..recipe import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, Recipe


class KerasEngine:
    def __init__(self, network: Network, recipe: Recipe, fill: np.ndarray) -> None:
        self.template, self.recipe, self.fill = network, recipe, fill
        self.model = to_keras(network)
        rate = recipe.learning_rate
        optimizer = (
            keras.optimizers.Adam(rate, *ADAM_BETAS, epsilon=ADAM_EPSILON)
            if recipe.optimizer == "adam"
            else keras.optimizers.SGD(rate, momentum=MOMENTUM if recipe.optimizer == "momentum" else 0.0)
        )
        self.model.compile(optimizer, loss=self._row_losses)

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int) -> float:
        targets = rows[order]
        fitted = self.model.fit(imputed(targets, self.fill), targets, batch_size, shuffle=False, verbose=0)
        return float(fitted.history["loss"][0])

    def loss(self, rows: np.ndarray) -> float:
        return mean_loss(self.recipe.loss, self.model.predict_on_batch, rows, self.fill)

    def network(self) -> Network:
        return self.template.with_arrays(self.model.get_weights())

    def _row_losses(self, targets: Any, outputs: Any) -> Any:
        present = ops.logical_not(ops.isnan(targets))
        targets, weights = ops.where(present, targets, 0.0), ops.cast(present, "float32")
        bce = self.recipe.loss == "bce"
        cells = ops.binary_crossentropy(targets, outputs) if bce else ops.square(outputs - targets)
        means = ops.sum(cells * weights, axis=1) / ops.sum(weights, axis=1)
        return ops.sqrt(means + RMSE_FLOOR) if self.recipe.loss == "rmse" else means
