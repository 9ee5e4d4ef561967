"""The innermost steps of a matrix product, built with llvmlite so that each shape of tile is unrolled."""

from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .vectors import FLOATS, INTEGERS, LANES, LIBERTIES, send_for, spread

HEIGHTS = (0, 6, 6, 4)  # the most rows in a tile that is 1, 2 or 3 vectors wide: 12 sums leave 4 of 16 registers
_MATRIX = types.UniTuple(types.intp, 3)  # an address, the bytes between rows, and the bytes between columns


@intrinsic
def tile(typing_context: Any, kind: Any, depth: Any, a: Any, b: Any, out: Any, add: Any) -> Any:
    """out = a b, or with `add` out += a b. `kind` is 8 x vectors + rows.

    The columns of b and of out must be adjacent.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        end = builder.append_basic_block()
        switch = builder.switch(arguments[0], end)
        for vectors, most in enumerate(HEIGHTS):
            for rows in range(1, most + 1):
                switch.add_case(8 * vectors + rows, case := builder.append_basic_block())
                builder.position_at_end(case)
                _emit(builder, rows, vectors, *arguments[1:])
                builder.branch(end)
        builder.position_at_end(end)

    return types.void(types.intp, types.intp, _MATRIX, _MATRIX, _MATRIX, types.boolean), generate


@intrinsic
def move(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy one vector between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (builder.inttoptr(address, FLOATS.as_pointer()) for address in arguments)
        builder.store(builder.load(source, align=4), target, align=4)

    return types.void(types.intp, types.intp), generate


@intrinsic
def turn(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy a square of LANES values a side, from adjacent rows into adjacent columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lines = [builder.load(_at(builder, arguments[0], 0, column), align=4) for column in range(LANES)]
        half = LANES // 2
        zipped = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        masks = [INTEGERS(zipped[:LANES]), INTEGERS(zipped[LANES:])]
        for _ in range(half.bit_length()):  # that many perfect shuffles transpose it
            lines = [builder.shuffle_vector(lines[at], lines[at + half], mask) for at in range(half) for mask in masks]
        for row, line in enumerate(lines):
            builder.store(line, _at(builder, arguments[1], row, 0), align=4)

    return types.void(_MATRIX, _MATRIX), generate


def _at(builder: Any, matrix: Any, row: Any, column: Any, kind: Any = FLOATS) -> Any:
    address, down, across = cgutils.unpack_tuple(builder, matrix, 3)
    row, column = (down.type(index) if isinstance(index, int) else index for index in (row, column))
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    return builder.bitcast(builder.gep(builder.inttoptr(address, cgutils.voidptr_t), [offset]), kind.as_pointer())


def _emit(builder: Any, rows: int, vectors: int, depth: Any, a: Any, b: Any, out: Any, add: Any) -> None:
    b, out = (builder.insert_value(matrix, depth.type(4), 2) for matrix in (b, out))  # known, so it costs no register
    at = partial(_at, builder)
    cells = [(row, column) for row in range(rows) for column in range(0, vectors * LANES, LANES)]
    sums = {cell: cgutils.alloca_once_value(builder, FLOATS(None)) for cell in cells}
    for cell in cells:
        send_for(builder, at(out, *cell))
    with cgutils.for_range(builder, depth) as loop:
        factors = {column: builder.load(at(b, loop.index, column), align=4) for _, column in cells[:vectors]}
        for row in range(rows):
            value = spread(builder, builder.load(at(a, row, loop.index, FLOATS.element)))
            for column, factor in factors.items():
                term = builder.fmul(value, factor, flags=LIBERTIES)
                builder.store(builder.fadd(builder.load(sums[row, column]), term, flags=LIBERTIES), sums[row, column])
    with builder.if_then(add):
        for cell in cells:
            builder.store(builder.fadd(builder.load(sums[cell]), builder.load(at(out, *cell), align=4)), sums[cell])
    for cell in cells:
        builder.store(builder.load(sums[cell]), at(out, *cell), align=4)
