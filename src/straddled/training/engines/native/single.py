"""One model on one core."""

import math
from itertools import pairwise

import numpy as np

from ....nn.activations import Activation
from ....nn.losses import imputed
from ....nn.network import Network
from ...config import TrainingConfig
from ...optimizers import OPTIMIZERS
from .cells import ACTIVATIONS, LOSSES
from .passes import Workspace, accumulate, kernel_of, sweep
from .products import PANEL
from .updates import GRADIENTS, WEIGHTS
from .vectors import LANES

SORTING_EPOCHS, SORTING_ROWS = 64, 1024
HUGE_PAGE = 1 << 21


class NativeEngine:
    def __init__(self, network: Network, config: TrainingConfig, fill: np.ndarray, shards: int = 1) -> None:
        self.template = network
        self.epochs = 0
        self.steps = 0
        widths = np.array(network.architecture.widths)
        # An odd number of vectors, or a column's values would all compete for the same few lines of cache.
        strides = ((widths // LANES + 1) | 1) * LANES
        starts = np.cumsum([0, *(widths[:-1] + 1) * strides[1:]])
        # A block of a narrow network stays in cache. For a wide one it is the weights that must be used well.
        block = 512 if starts[-1] > 150 * widths.sum() else 96
        edges = np.cumsum([0, *strides]) * block + LANES  # which leaves room for the first 1
        self.work = Workspace(
            widths=widths,
            strides=strides,
            live=widths.copy(),
            activations=np.array([ACTIVATIONS.index(layer.activation.name) for layer in network.layers]),
            leaks=np.array([_slope_below_zero(layer.activation) for layer in network.layers]),
            loss=LOSSES.index(config.loss),
            optimizer=list(OPTIMIZERS).index(config.optimizer),
            fill=np.pad(np.array(fill, np.float32), (0, LANES)),
            state=aligned(GRADIENTS + shards, starts[-1]),
            gradient=GRADIENTS,
            starts=starts,
            block=block,
            signals=aligned(2, edges[-1]),
            edges=edges,
            scratch=aligned(1, PANEL)[0],
        )
        self.units = [np.arange(width) for width in widths]  # which of the network's stands in each place
        for kernel, layer in zip(self._kernels(), network.layers, strict=True):
            kernel[0] = layer.bias
            kernel[1:] = layer.kernel

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        if self.epochs in (0, 1, 4, 16) or self.epochs % SORTING_EPOCHS == 0:
            self._sort_units(imputed(rows[order[:SORTING_ROWS]], self.work.fill[:-LANES]))
        loss = self._sweep(_frozen(rows), order, batch_size, float(rate))
        self.epochs += 1
        self.steps += math.ceil(len(order) / batch_size)
        return loss / len(order)

    def loss(self, rows: np.ndarray) -> float:
        return self._accumulate(_frozen(rows), np.arange(len(rows)), 0.0) / len(rows)

    def weights(self) -> Network:
        arrays = []
        for kernel, (inputs, outputs) in zip(self._kernels(), pairwise(map(np.argsort, self.units)), strict=True):
            arrays += [kernel[1:].take(inputs, 0).take(outputs, 1), kernel[0, outputs]]
        return self.template.with_arrays(arrays)

    def _sweep(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        return sweep(self.work, rows, order, batch_size, self.steps, rate)

    def _accumulate(self, rows: np.ndarray, order: np.ndarray, weight: float) -> float:
        return accumulate(self.work, rows, order, 0, len(order), weight)

    def _kernels(self, row: int = WEIGHTS) -> list[np.ndarray]:
        return [kernel_of.py_func(self.work, row, layer) for layer in range(len(self.template.layers))]

    def _sort_units(self, rows: np.ndarray) -> None:
        """Put the rectified units that fire least at the end of their layer, where the passes can leave them out."""
        for at, layer in enumerate(self.weights().layers[:-1]):
            rows = layer(rows)
            firing = np.count_nonzero(rows, axis=0)[self.units[at + 1]]
            if layer.activation.name == "relu" and (firing == 0).sum() >= LANES // 2:
                places = np.argsort(-firing, kind="stable")
                self.units[at + 1] = self.units[at + 1][places]
                for row in range(GRADIENTS):
                    before, after = self._kernels(row)[at : at + 2]
                    before[:] = before.take(places, 1)
                    after[1:] = after[1:].take(places, 0)


def _slope_below_zero(activation: Activation) -> float:
    return {"leaky_relu": activation.leak, "linear": 1.0}.get(activation.name, 0.0)


def _frozen(rows: np.ndarray) -> np.ndarray:
    """Read-only, as rows that workers share are, so that both kinds use the same compiled code."""
    view = np.ascontiguousarray(rows).view()
    view.flags.writeable = False
    return view


def aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a huge page. No vector then lies across two cache lines, and the cache fills evenly."""
    room = np.zeros(rows * columns + HUGE_PAGE // 2, np.float32)
    first = (-room.ctypes.data % HUGE_PAGE) // room.itemsize
    return room[first : first + rows * columns].reshape(rows, columns)
