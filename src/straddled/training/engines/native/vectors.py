"""A vector register of float32 as a Numba type, on which the usual operators work. A number stands for a vector of it.

Numba's own vectoriser does badly on short rows, and will not keep a dozen sums in registers. This names no
instruction set: LLVM maps the vectors onto whatever the processor has.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.extending import lower_builtin, models, register_model, type_callable


def _lanes() -> int:
    """How many float32 the widest register holds, on this processor or the one that Numba is told to compile for."""
    features = config.CPU_FEATURES
    if features is None:
        try:
            features = binding.get_host_cpu_features().flatten() if config.ENABLE_AVX else ""
        except RuntimeError:  # LLVM cannot tell on every system
            features = ""
    if "+avx512f" in features.split(","):
        return 16
    if "+avx" in features.split(","):
        return 8
    return 4


LANES = _lanes()
BYTES = 4  # of a float32
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
LIBERTIES = ["contract"]  # and no others: NaN marks blanks and divergence
OPERATORS: dict[Callable, str] = {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.isub: "fsub",
    operator.mul: "fmul",
    operator.imul: "fmul",
    operator.truediv: "fdiv",
    operator.itruediv: "fdiv",
}
Vector = Any


class VectorType(types.Type):
    pass


VECTOR = VectorType("straddled_vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def spread(builder: Any, value: Any, kind: Any = FLOATS) -> Any:
    """One value in every lane."""
    one = builder.insert_element(kind(None), value, INTEGERS.element(0))
    return builder.shuffle_vector(one, one, INTEGERS(None))


def _define(function: Callable, emit: Callable, result: Any = VECTOR, indexed: bool = False) -> None:
    """Give compiled code a function of vectors. An `indexed` one takes an array and a place in it first."""
    count = len(inspect.signature(emit).parameters) - 1  # the builder aside
    is_operator = function in OPERATORS

    def typer(*kinds: Any) -> Any:
        if is_operator and VECTOR not in kinds:
            return None  # on numbers alone it keeps its meaning
        return result

    # Numba reads the number of arguments from the signature of the typer.
    typers = {
        1: lambda a: typer(a),
        2: lambda a, b: typer(a, b),
        3: lambda a, b, c: typer(a, b, c),
        4: lambda a, b, c, d: typer(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[count])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = list(zip(arguments, signature.args, strict=True))
        location: tuple = ()
        if indexed:
            array, place, *typed = typed
            location = _located(context, builder, array, place)
        vectors = [_as_vector(context, builder, value, kind) for value, kind in typed]
        return emit(builder, *location, *vectors)

    if is_operator:
        for kinds in [(VECTOR, VECTOR), (VECTOR, types.Number), (types.Number, VECTOR)]:
            lower_builtin(function, *kinds)(lower)
    else:
        lower_builtin(function, *[types.Any] * count)(lower)


def _located(context: Any, builder: Any, array: tuple, place: tuple) -> tuple:
    """The address of a place in an array, and the number of values from there on. Both come with their types."""
    array_value, array_kind = array
    parts = context.make_array(array_kind)(context, builder, array_value)
    index = context.cast(builder, *place, types.intp)
    address = builder.bitcast(builder.gep(parts.data, [index]), FLOATS.as_pointer())
    return address, builder.sub(parts.nitems, index)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == VECTOR:
        return value
    return spread(builder, context.cast(builder, value, kind, types.float32))


def _primitive(result: Any = VECTOR, indexed: bool = False) -> Callable[[Callable], Callable[..., Any]]:
    """Turns a function that emits LLVM code into the function that compiled code calls, without the builder."""

    def define(emit: Callable) -> Callable:
        _define(emit, emit, result, indexed)
        return emit

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind)
    return builder.call(function, arguments, **flags)


def _arithmetic(instruction: str) -> Callable:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=LIBERTIES)


for _function, _instruction in OPERATORS.items():
    _define(_function, _arithmetic(_instruction))


@_primitive()
def filled(builder: Any, value: Any) -> Any:
    return value


@_primitive()
def if_above(builder: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane. NaN is above nothing."""
    return builder.select(builder.fcmp_ordered(">", value, limit), then, otherwise)


@_primitive()
def root(builder: Any, value: Any) -> Any:
    return _call(builder, f"sqrt.v{LANES}f32", FLOATS, value)


@_primitive()
def rounded(builder: Any, value: Any) -> Any:
    return _call(builder, f"rint.v{LANES}f32", FLOATS, value)


@_primitive()
def two_to(builder: Any, whole: Any) -> Any:
    """2 to a small whole power, made in the exponent's bits."""
    shifted = builder.bitcast(builder.fadd(whole, FLOATS([2.0**23 + 127] * LANES)), INTEGERS)
    return builder.bitcast(builder.shl(shifted, INTEGERS([23] * LANES)), FLOATS)


@_primitive(types.float32)
def total(builder: Any, value: Any) -> Any:
    name = f"vector.reduce.fadd.v{LANES}f32"
    return _call(builder, name, FLOATS.element, FLOATS.element(-0.0), value, fastmath=["reassoc"])


@_primitive(indexed=True)
def load(builder: Any, address: Any, left: Any) -> Any:
    """load(array, place), which must have a whole vector there."""
    return builder.load(address, align=BYTES)


@_primitive(indexed=True)
def load_blanks(builder: Any, address: Any, left: Any) -> Any:
    """load_blanks(array, place), with NaN for what lies past the array's end."""
    fits = builder.icmp_signed(">=", left, left.type(LANES))
    with builder.if_else(fits, likely=True) as (inside, across):
        with inside:
            whole = builder.load(address, align=BYTES)
            whole_block = builder.block
        with across:
            room = spread(builder, builder.trunc(left, INTEGERS.element), INTEGERS)
            mask = builder.icmp_signed(">", room, INTEGERS(list(range(LANES))))
            blanks = FLOATS([float("nan")] * LANES)
            alignment = INTEGERS.element(BYTES)
            part = _call(builder, f"masked.load.v{LANES}f32.p0", FLOATS, address, alignment, mask, blanks)
            part_block = builder.block
    chosen = builder.phi(FLOATS)
    chosen.add_incoming(whole, whole_block)
    chosen.add_incoming(part, part_block)
    return chosen


@_primitive(types.none, indexed=True)
def store(builder: Any, address: Any, left: Any, value: Any) -> Any:
    """store(array, place, vector), which must have room for it."""
    builder.store(value, address, align=BYTES)


@_primitive(types.none, indexed=True)
def prefetch(builder: Any, address: Any, left: Any) -> Any:
    """prefetch(array, place)"""
    send_for(builder, address)


def send_for(builder: Any, address: Any) -> None:
    """Have the processor fetch an address into its nearest cache."""
    to_read = INTEGERS.element(0)
    keep_near = INTEGERS.element(3)
    as_data = INTEGERS.element(1)
    _call(builder, "prefetch.p0", ir.VoidType(), address, to_read, keep_near, as_data)
