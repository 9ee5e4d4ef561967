"""One model on one core."""

import math
from itertools import pairwise

import numpy as np

from ....nn.activations import Activation
from ....nn.losses import imputed
from ....nn.network import Network
from ....nn.soap import Basis
from ... import rotation
from ...config import TrainingConfig
from ...optimizers import OPTIMIZERS
from .cells import ACTIVATIONS, LOSSES
from .passes import accumulate, sweep
from .products import PANEL
from .rotations import square_of
from .vectors import LANES
from .workspace import COVARIANCE, FIRST, GRADIENTS, SECOND, SPAN_FIELDS, VECTORS, WEIGHTS, Workspace, kernel_of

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
        spans, room = _spans(widths, strides, starts)
        rotates = OPTIMIZERS[config.optimizer].rotates
        self.work = Workspace(
            widths=widths,
            strides=strides,
            live=widths.copy(),
            activations=np.array([ACTIVATIONS.index(layer.activation.name) for layer in network.layers]),
            leaks=np.array([_slope_below_zero(layer.activation) for layer in network.layers]),
            loss=LOSSES.index(config.loss),
            optimizer=list(OPTIMIZERS).index(config.optimizer),
            weight_decay=float(config.weight_decay),
            fill=np.pad(np.array(fill, np.float32), (0, LANES)),
            state=aligned(GRADIENTS + shards, starts[-1]),
            gradient=GRADIENTS,
            starts=starts,
            block=block,
            signals=aligned(2, edges[-1]),
            edges=edges,
            scratch=aligned(1, PANEL)[0],
            spans=spans,
            bases=aligned(2, room if rotates else 0),
        )
        self.bases = [self._basis(span) for span in range(len(spans)) if rotates]
        self.units = [np.arange(width) for width in widths]  # which of the network's stands in each place
        for kernel, layer in zip(self._kernels(), network.layers, strict=True):
            kernel[0] = layer.bias
            kernel[1:] = layer.kernel

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        is_sorting_due = self.epochs in (0, 1, 4, 16) or self.epochs % SORTING_EPOCHS == 0
        if is_sorting_due and not self.bases:  # whose spans are of the units in their own order
            self._sort_units(imputed(rows[order[:SORTING_ROWS]], self.work.fill[:-LANES]))
        loss = 0.0
        left = order
        while len(left):
            turn = rotation.next_turn(self.steps) if self.bases else self.steps + len(left)
            taken = left[: (turn - self.steps) * batch_size]
            left = left[len(taken) :]
            loss += self._sweep(_frozen(rows), taken, batch_size, float(rate))
            self.steps += math.ceil(len(taken) / batch_size)
            if self.bases and self.steps == turn:
                self._turn()
        self.epochs += 1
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

    def _basis(self, span: int) -> tuple[int, Basis]:
        """A span's layer, and its basis as views of the workspace."""
        covariance, vectors = (square_of.py_func(self.work, row, span) for row in (COVARIANCE, VECTORS))
        np.fill_diagonal(vectors, 1)
        place = self.work.spans[span]
        return place.layer, Basis(0, slice(place.first, place.last), covariance, vectors)

    def _turn(self) -> None:
        firsts = self._kernels(FIRST)
        seconds = self._kernels(SECOND)
        for layer, basis in self.bases:
            rotation.turn(basis, firsts[layer], seconds[layer], np.linalg.qr)

    def _sort_units(self, rows: np.ndarray) -> None:
        """Put the rectified units that fire least at the end of their layer, where the passes can leave them out."""
        for at, layer in enumerate(self.weights().layers[:-1]):
            rows = layer(rows)
            firing = np.count_nonzero(rows, axis=0)[self.units[at + 1]]
            if layer.activation.name == "relu" and (firing == 0).sum() >= LANES // 2:
                places = np.argsort(-firing, kind="stable")
                self.units[at + 1] = self.units[at + 1][places]
                for row in (WEIGHTS, FIRST, SECOND):
                    before, after = self._kernels(row)[at : at + 2]
                    before[:] = before.take(places, 1)
                    after[1:] = after[1:].take(places, 0)


def _spans(widths: np.ndarray, strides: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, int]:
    """The workspace's table of them, and the room that their squares take."""
    table = []
    room = 0
    for layer, inputs in enumerate(widths[:-1].tolist()):
        for span in rotation.spans(inputs + 1):
            start, end = (starts[layer] + line * strides[layer + 1] for line in (span.start, span.stop))
            table.append((layer, span.start, span.stop, start, end, room))
            length = span.stop - span.start
            room += length * math.ceil(length / LANES) * LANES
    return np.array(table, SPAN_FIELDS).view(np.recarray), room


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
