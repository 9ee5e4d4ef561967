"""Matrix products from tiles. BLAS copies both factors on every call, which narrow layers never repay."""

import numpy as np

from .jit import compiled, inlined
from .tiles import HEIGHTS, KINDS_PER_WIDTH, move, tile, turn
from .vectors import BYTES, LANES

DEPTH = 128  # terms summed at a time, so that a panel of b stays in the first cache
WIDEST = 3  # vectors in a tile
PANEL = DEPTH * WIDEST * LANES  # the values of scratch that `product` needs
# From this many rows of a and columns of b, a compact copy of a panel repays its cost.
PACKED_HEIGHT, PACKED_WIDTH = 192, 256


@inlined
def _corner(matrix: np.ndarray, row: int, column: int) -> tuple:
    """A cell's address and the matrix's strides, which is how tiles take a matrix."""
    down, across = matrix.strides
    return np.intp(matrix.ctypes.data) + row * down + column * across, down, across


@compiled
def _packed(panel: np.ndarray, vectors: int, scratch: np.ndarray) -> tuple:
    """A compact copy, padded with zeros to whole vectors."""
    terms, columns = panel.shape
    width = vectors * LANES
    address = np.intp(scratch.ctypes.data)
    down = BYTES * width
    if panel.strides[1] == BYTES:
        for term in range(terms):
            for column in range(0, width, LANES):
                source, _, _ = _corner(panel, term, column)
                move(source, address + BYTES * (term * width + column))
        return address, down, BYTES
    # The panel is transposed. Whole squares are turned in registers, and their fringe is copied value by value.
    square_terms = terms // LANES * LANES
    square_columns = columns // LANES * LANES
    for column in range(0, square_columns, LANES):
        for term in range(0, square_terms, LANES):
            turn(_corner(panel, term, column), (address + BYTES * (term * width + column), down, BYTES))
    for term in range(terms):
        fringe = square_columns if term < square_terms else 0
        for column in range(fringe, width):
            # An unsigned index spares Numba its check for a negative one.
            scratch[np.uintp(term * width + column)] = panel[term, np.uintp(column)] if column < columns else 0
    return address, down, BYTES


@compiled
def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, add: bool, scratch: np.ndarray) -> None:
    """out = a b, or with `add` out += a b. Either factor may be a transposed view, and b may have rows to spare.

    The rows of out, and of b unless it is transposed, must have room to round their width up to whole vectors.
    """
    height, depth = a.shape
    width = b.shape[1]
    is_transposed = b.strides[1] != BYTES
    is_large = height >= PACKED_HEIGHT and width >= PACKED_WIDTH
    for first in range(0, depth, DEPTH):
        terms = min(DEPTH, depth - first)
        column = 0
        while column < width:
            left = (width - column + LANES - 1) // LANES  # vectors
            vectors = 2 if left == WIDEST + 1 else min(left, WIDEST)  # a tile of one vector would wait on its own sums
            panel = _corner(b, first, column)
            if is_transposed or is_large:
                panel = _packed(b[first : first + terms, column : column + vectors * LANES], vectors, scratch)
            for row in range(0, height, HEIGHTS[vectors]):
                rows = min(HEIGHTS[vectors], height - row)
                kind = KINDS_PER_WIDTH * vectors + rows
                tile(kind, terms, _corner(a, row, first), panel, _corner(out, row, column), add or first > 0)
            column += vectors * LANES
