"""Matrix products from tiles. BLAS copies both factors on every call, which narrow layers never repay."""

import numpy as np

from .jit import compiled, inlined
from .tiles import HEIGHTS, move, tile, turn
from .vectors import LANES

DEPTH = 128  # terms summed at a time, so that a panel of b stays in the first cache
PANEL = DEPTH * 3 * LANES  # the values of scratch that `product` needs
PACKED_FROM = 192, 256  # rows of a and columns of b, from which a compact copy of a panel repays its cost


@inlined
def _corner(matrix: np.ndarray, row: int, column: int) -> tuple:
    down, across = matrix.strides
    return np.intp(matrix.ctypes.data) + row * down + column * across, down, across


@compiled
def _packed(panel: np.ndarray, vectors: int, scratch: np.ndarray) -> tuple:
    """A compact copy, padded with zeros to whole vectors."""
    (terms, columns), step = panel.shape, vectors * LANES
    copy = np.intp(scratch.ctypes.data), 4 * step, 4
    if panel.strides[1] == 4:
        for term in range(terms):
            for column in range(0, step, LANES):
                move(_corner(panel, term, column)[0], copy[0] + 4 * (term * step + column))
        return copy
    whole = terms // LANES * LANES, columns // LANES * LANES
    for column in range(0, whole[1], LANES):
        for term in range(0, whole[0], LANES):
            turn(_corner(panel, term, column), (copy[0] + 4 * (term * step + column), copy[1], 4))
    for term in range(terms):
        for column in range(whole[1] if term < whole[0] else 0, step):
            scratch[np.uintp(term * step + column)] = panel[term, np.uintp(column)] if column < columns else 0
    return copy


@compiled
def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, add: bool, scratch: np.ndarray) -> None:
    """out = a b, or with `add` out += a b. Either factor may be a transposed view, and b may have rows to spare.

    The rows of out, and of b unless it is transposed, must have room to round their width up to whole vectors.
    """
    (height, depth), width = a.shape, b.shape[1]
    for first in range(0, depth, DEPTH):
        terms, column = min(DEPTH, depth - first), 0
        while column < width:
            left = -(-(width - column) // LANES)
            vectors = 2 if left == 4 else min(left, 3)  # a tile of one vector would wait on its own sums
            panel = _corner(b, first, column)
            if b.strides[1] != 4 or (height >= PACKED_FROM[0] and width >= PACKED_FROM[1]):
                panel = _packed(b[first : first + terms, column : column + vectors * LANES], vectors, scratch)
            for row in range(0, height, HEIGHTS[vectors]):
                kind = 8 * vectors + min(HEIGHTS[vectors], height - row)
                tile(kind, terms, _corner(a, row, first), panel, _corner(out, row, column), add or first > 0)
            column += vectors * LANES
