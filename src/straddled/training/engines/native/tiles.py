"""The innermost steps of a matrix product, built with llvmlite so that each shape of tile is unrolled."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .vectors import BYTES, FLOATS, INTEGERS, LANES, LIBERTIES, send_for, spread

HEIGHTS = (0, 6, 6, 4)  # the most rows in a tile that is 1, 2 or 3 vectors wide: 12 sums leave 4 of 16 registers
KINDS_PER_WIDTH = 8  # more than any height, so that one number can name both
_MATRIX = types.UniTuple(types.intp, 3)  # an address, the bytes between rows, and the bytes between columns


@intrinsic
def tile(typing_context: Any, kind: Any, depth: Any, a: Any, b: Any, out: Any, add: Any) -> Any:
    """out = a b, or with `add` out += a b. `kind` is KINDS_PER_WIDTH x vectors + rows.

    The columns of b and of out must be adjacent.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind, *operands = arguments
        end = builder.append_basic_block()
        switch = builder.switch(kind, end)
        for vectors, most in enumerate(HEIGHTS):
            for rows in range(1, most + 1):
                case = builder.append_basic_block()
                switch.add_case(KINDS_PER_WIDTH * vectors + rows, case)
                builder.position_at_end(case)
                _emit(builder, rows, vectors, *operands)
                builder.branch(end)
        builder.position_at_end(end)

    return types.void(types.intp, types.intp, _MATRIX, _MATRIX, _MATRIX, types.boolean), generate


@intrinsic
def move(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy one vector between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source = builder.inttoptr(arguments[0], FLOATS.as_pointer())
        target = builder.inttoptr(arguments[1], FLOATS.as_pointer())
        builder.store(builder.load(source, align=BYTES), target, align=BYTES)

    return types.void(types.intp, types.intp), generate


@intrinsic
def turn(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy a square of LANES values a side, from adjacent rows into adjacent columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = arguments
        lines = [builder.load(_at(builder, source, 0, column), align=BYTES) for column in range(LANES)]
        for _ in range(int(math.log2(LANES))):  # that many perfect shuffles transpose it
            lines = _shuffled(builder, lines)
        for row, line in enumerate(lines):
            builder.store(line, _at(builder, target, row, 0), align=BYTES)

    return types.void(_MATRIX, _MATRIX), generate


def _shuffled(builder: Any, lines: list[Any]) -> list[Any]:
    """Each line of the first half, interleaved with its partner in the second, gives two new lines."""
    half = LANES // 2
    interleaved = []
    for lane in range(LANES):
        interleaved += [lane, LANES + lane]
    masks = INTEGERS(interleaved[:LANES]), INTEGERS(interleaved[LANES:])
    partners = zip(lines[:half], lines[half:], strict=True)
    return [builder.shuffle_vector(first, second, mask) for first, second in partners for mask in masks]


def _at(builder: Any, matrix: Any, row: Any, column: Any, kind: Any = FLOATS) -> Any:
    """A pointer to the vector, or other `kind` of value, that begins at a cell."""
    address, down, across = (builder.extract_value(matrix, part) for part in range(3))
    if isinstance(row, int):
        row = down.type(row)
    if isinstance(column, int):
        column = across.type(column)
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    corner = builder.inttoptr(address, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(corner, [offset]), kind.as_pointer())


def _variable(builder: Any, value: Any) -> Any:
    """LLVM keeps it in a register, if it is declared where the function begins."""
    with builder.goto_entry_block():
        variable = builder.alloca(value.type)
    builder.store(value, variable)
    return variable


@contextmanager
def _counting(builder: Any, count: Any) -> Iterator[Any]:
    """What is emitted within this block runs for each index below `count`."""
    counter = _variable(builder, count.type(0))
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    index = builder.load(counter)
    builder.cbranch(builder.icmp_signed("<", index, count), body, end)
    builder.position_at_end(body)
    yield index
    builder.store(builder.add(index, count.type(1), flags=["nsw"]), counter)
    builder.branch(test)
    builder.position_at_end(end)


def _emit(builder: Any, rows: int, vectors: int, depth: Any, a: Any, b: Any, out: Any, add: Any) -> None:
    """One shape of tile."""
    # These strides are known, and so cost no register.
    b = builder.insert_value(b, depth.type(BYTES), 2)
    out = builder.insert_value(out, depth.type(BYTES), 2)
    columns = range(0, vectors * LANES, LANES)
    sums = {(row, column): _variable(builder, FLOATS(None)) for row in range(rows) for column in columns}
    for row, column in sums:
        send_for(builder, _at(builder, out, row, column))

    with _counting(builder, depth) as term:
        factors = {column: builder.load(_at(builder, b, term, column), align=BYTES) for column in columns}
        for row in range(rows):
            value = spread(builder, builder.load(_at(builder, a, row, term, FLOATS.element)))
            for column, factor in factors.items():
                total = sums[row, column]
                product = builder.fmul(value, factor, flags=LIBERTIES)
                builder.store(builder.fadd(builder.load(total), product, flags=LIBERTIES), total)

    with builder.if_then(add):
        for (row, column), total in sums.items():
            earlier = builder.load(_at(builder, out, row, column), align=BYTES)
            builder.store(builder.fadd(builder.load(total), earlier), total)
    for (row, column), total in sums.items():
        builder.store(builder.load(total), _at(builder, out, row, column), align=BYTES)
