"""What `Basis` does in each step, by the engine's own products. A layer's bias is the first row of its kernel."""

import numpy as np

from .jit import compiled, view
from .products import product
from .vectors import LANES
from .workspace import COVARIANCE, GRADIENTS, ROTATED, VECTORS, WEIGHTS, Workspace, kernel_of


@view
def square_of(work: Workspace, row: int, span: int) -> np.ndarray:
    length = work.spans[span].last - work.spans[span].first
    stride = (length + LANES - 1) // LANES * LANES
    start = work.spans[span].square
    return work.bases[row, start : start + length * stride].reshape(length, stride)[:, :length]


@view
def _lines_of(work: Workspace, row: int, span: int) -> np.ndarray:
    return kernel_of(work, row, work.spans[span].layer)[work.spans[span].first : work.spans[span].last]


@compiled
def observe(work: Workspace, span: int) -> None:
    """Add the gradient to the covariance."""
    lines = _lines_of(work, GRADIENTS, span)
    product(lines, lines.T, square_of(work, COVARIANCE, span), True, work.scratch)


@compiled
def rotate(work: Workspace, span: int) -> None:
    vectors = square_of(work, VECTORS, span)
    product(vectors.T, _lines_of(work, GRADIENTS, span), _lines_of(work, ROTATED, span), False, work.scratch)


@compiled
def rotate_back(work: Workspace, span: int) -> None:
    """Add the step, which has replaced the rotated gradient, to the weights."""
    vectors = square_of(work, VECTORS, span)
    product(vectors, _lines_of(work, ROTATED, span), _lines_of(work, WEIGHTS, span), True, work.scratch)
