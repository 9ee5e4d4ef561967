"""The default engine: Numba and BLAS, for plain dense autoencoders on the CPU."""

import numpy as np

from ....core.network import Network
from ...recipe import Recipe
from .cells import ACTIVATIONS, LOSSES, OPTIMIZERS
from .passes import Workspace, sweep

BLOCK_ROWS = 512


class NativeEngine:
    def __init__(self, network: Network, recipe: Recipe, fill: np.ndarray) -> None:
        self.template = network
        self.steps = 0
        widths = np.array(network.architecture.widths)
        starts = np.cumsum([0, *(widths[:-1] + 1) * widths[1:]])
        edges = np.cumsum([0, *widths]) * BLOCK_ROWS
        self.work = Workspace(
            widths=widths,
            activations=np.array([ACTIVATIONS.index(layer.activation.name) for layer in network.layers]),
            loss=LOSSES.index(recipe.loss),
            optimizer=OPTIMIZERS.index(recipe.optimizer),
            learning_rate=float(recipe.learning_rate),
            fill=np.array(fill, np.float32),
            state=np.zeros((4, starts[-1]), np.float32),
            starts=starts,
            block=BLOCK_ROWS,
            signals=np.zeros((2, edges[-1]), np.float32),
            edges=edges,
        )
        self.work.state[0] = np.concatenate([array.ravel() for array in network.arrays.values()])

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int) -> float:
        loss = sweep(self.work, rows, order, batch_size, self.steps, True)
        self.steps += -(-len(order) // batch_size)
        return loss

    def loss(self, rows: np.ndarray) -> float:
        return sweep(self.work, rows, np.arange(len(rows)), len(rows), 0, False)

    def network(self) -> Network:
        models = list(self.template.arrays.values())
        pieces = np.split(self.work.state[0], np.cumsum([model.size for model in models[:-1]]))
        return self.template.with_arrays([p.reshape(m.shape) for p, m in zip(pieces, models, strict=True)])
