"""What `Basis` does in each step, by the engine's own products. A layer's bias is the first row of its kernel."""

import numpy as np

from .jit import compiled, view
from .products import product
from .vectors import LANES
from .workspace import COVARIANCE, GRADIENTS, HALF_ROTATED, TRANSPOSED_VECTORS, VECTORS, WEIGHTS, Workspace, kernel_of


@view
def square_of(work: Workspace, row: int, start: int, length: int) -> np.ndarray:
    stride = (length + LANES - 1) // LANES * LANES
    return work.bases[row, start : start + length * stride].reshape(length, stride)[:, :length]


@compiled
def _multiply(work: Workspace, side: int, back: bool, source: int, target: int) -> None:
    """Rotate one side of every kernel, from one row of the state into another. The weights are added to."""
    for at in range(len(work.spans)):
        layer, axis, first, last, start = work.spans[at]
        if axis != side:
            continue
        vectors = square_of(work, TRANSPOSED_VECTORS if back else VECTORS, start, last - first)
        before = kernel_of(work, source, layer)
        after = kernel_of(work, target, layer)
        if axis == 0:
            product(vectors.T, before[first:last], after[first:last], target == WEIGHTS, work.scratch)
        else:
            product(before[:, first:last], vectors, after[:, first:last], target == WEIGHTS, work.scratch)


@compiled
def observe(work: Workspace) -> None:
    """Add the gradient to the covariances."""
    for at in range(len(work.spans)):
        layer, axis, first, last, start = work.spans[at]
        gradient = kernel_of(work, GRADIENTS, layer)
        lines = gradient[first:last] if axis == 0 else gradient[:, first:last].T
        product(lines, lines.T, square_of(work, COVARIANCE, start, last - first), True, work.scratch)


@compiled
def rotate(work: Workspace, back: bool) -> None:
    """Rotate the gradient where it stands, or rotate back the step that has replaced it and add that to the weights."""
    _multiply(work, np.intp(0), back, np.intp(GRADIENTS), np.intp(HALF_ROTATED))
    _multiply(work, np.intp(1), back, np.intp(HALF_ROTATED), np.intp(WEIGHTS if back else GRADIENTS))
