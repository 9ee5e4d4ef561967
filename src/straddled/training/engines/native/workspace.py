"""The memory that the compiled code works in."""

from typing import NamedTuple

import numpy as np

from .jit import view

WEIGHTS, FIRST, SECOND, ROTATED, GRADIENTS = range(5)  # the rows of the state; each further shard adds one
VALUES, SLOPES = range(2)  # the rows of the signals
COVARIANCE, VECTORS = range(2)  # the rows of the bases
# Some rows of a layer's kernel, which are updated together: where they start and end in it and in a row of the state,
# and where their square starts in a row of the bases.
SPAN_FIELDS = np.dtype([(name, np.intp) for name in ("layer", "first", "last", "start", "end", "square")])


class Workspace(NamedTuple):
    """A network and the memory for training it. A level is the inputs, or one layer's outputs.

    A 1 stands just before each row of a level, so that a layer's bias is only the first row of its kernel.
    """

    widths: np.ndarray  # of each level
    strides: np.ndarray  # the room that one of its rows takes, in a signal or in the kernel that makes it
    live: np.ndarray  # its width in this block, without the last units if they are 0 in every row
    activations: np.ndarray  # as codes, like the loss and the optimiser
    leaks: np.ndarray  # each rectifier's slope below 0
    loss: int
    optimizer: int
    weight_decay: float
    fill: np.ndarray  # padded with zeros, like every row
    state: np.ndarray  # each row has every layer's kernel
    gradient: int  # the row of `state` to add to
    starts: np.ndarray  # where each kernel starts in a row of `state`
    block: int  # rows taken at a time
    signals: np.ndarray  # values and slopes: a block's worth for each level
    edges: np.ndarray  # where each level starts in a row of `signals`
    scratch: np.ndarray
    spans: np.ndarray  # a record for each
    bases: np.ndarray  # each row has a square for every span; or nothing, unless the optimiser rotates


@view
def kernel_of(work: Workspace, row: int, layer: int) -> np.ndarray:
    flat = work.state[row, work.starts[layer] : work.starts[layer + 1]]
    return flat.reshape(work.widths[layer] + 1, work.strides[layer + 1])[:, : work.widths[layer + 1]]
