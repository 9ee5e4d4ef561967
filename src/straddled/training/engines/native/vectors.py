"""A vector register of float32 as a Numba type, on which the usual operators work. A number stands for a vector of it.

Numba's own vectoriser does badly on short rows, and will not keep a dozen sums in registers. This names no
instruction set: LLVM maps the vectors onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
LIBERTIES = ["contract"]  # and no others: NaN marks blanks and divergence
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
    count = emit.__code__.co_argcount - 1
    operators = function.__module__ == "_operator"  # on numbers alone these keep their meaning

    def typer(*kinds: Any) -> Any:
        return None if operators and VECTOR not in kinds else result

    # Numba reads the number of arguments from the signature of the typer.
    by_count = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b), 3: lambda a, b, c: typer(a, b, c)}
    type_callable(function)(lambda context: by_count.get(count, lambda a, b, c, d: typer(a, b, c, d)))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs, given = list(zip(arguments, signature.args, strict=True)), []
        if indexed:
            array = context.make_array(signature.args[0])(context, builder, arguments[0])
            place = context.cast(builder, *pairs[1], types.intp)
            address = builder.bitcast(builder.gep(array.data, [place]), FLOATS.as_pointer())
            given = [address, builder.sub(array.nitems, place)]
        for value, kind in pairs[len(given) :]:
            given.append(
                value if kind == VECTOR else spread(builder, context.cast(builder, value, kind, types.float32))
            )
        return emit(builder, *given)

    forms = [(VECTOR, VECTOR), (VECTOR, types.Number), (types.Number, VECTOR)] if operators else [[types.Any] * count]
    for form in forms:
        lower_builtin(function, *form)(lower)


def _primitive(result: Any = VECTOR, indexed: bool = False) -> Callable[[Callable], Callable[..., Any]]:
    """Turns a function that emits LLVM code into the function that compiled code calls, without the builder."""

    def define(emit: Callable) -> Callable:
        _define(emit, emit, result, indexed)
        return emit

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments, **flags)


def _arithmetic(instruction: str) -> Callable:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=LIBERTIES)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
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
    return builder.load(address, align=4)


@_primitive(indexed=True)
def load_blanks(builder: Any, address: Any, left: Any) -> Any:
    """load_blanks(array, place), with NaN for what lies past the array's end."""
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), likely=True) as (inside, across):
        with inside:
            whole = builder.load(address, align=4), builder.block
        with across:
            room = spread(builder, builder.trunc(left, INTEGERS.element), INTEGERS)
            mask = builder.icmp_signed(">", room, INTEGERS(list(range(LANES))))
            arguments = address, INTEGERS.element(4), mask, FLOATS([float("nan")] * LANES)
            part = _call(builder, f"masked.load.v{LANES}f32.p0", FLOATS, *arguments), builder.block
    chosen = builder.phi(FLOATS)
    for incoming in (whole, part):
        chosen.add_incoming(*incoming)
    return chosen


@_primitive(types.none, indexed=True)
def store(builder: Any, address: Any, left: Any, value: Any) -> Any:
    """store(array, place, vector), which must have room for it."""
    builder.store(value, address, align=4)


@_primitive(types.none, indexed=True)
def prefetch(builder: Any, address: Any, left: Any) -> Any:
    """prefetch(array, place)"""
    send_for(builder, address)


def send_for(builder: Any, address: Any) -> None:
    _call(builder, "prefetch.p0", ir.VoidType(), address, *map(INTEGERS.element, (0, 3, 1)))  # to read, near, as data
