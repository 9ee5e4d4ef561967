"""BLAS's matrix product for compiled code. Unlike `np.dot` it can add to its output."""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core.cgutils import alloca_once_value
from numba.extending import get_cython_function_address, intrinsic

from .jit import compiled

# Calling by symbol rather than by address is what lets Numba cache the callers.
add_symbol("straddled_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
_sgemm = types.ExternalFunction("straddled_sgemm", types.void(*[types.voidptr] * 13))
PLAIN, TRANSPOSED = ord("N"), ord("T")


@intrinsic
def _at(typing_context: Any, value: Any) -> Any:
    """The address of a copy of the value on the stack: Fortran takes every argument by address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(alloca_once_value(builder, arguments[0]), context.get_value_type(types.voidptr))

    return types.voidptr(value), generate


@compiled
def product(a: np.ndarray, a_form: int, b: np.ndarray, b_form: int, out: np.ndarray, keep: float) -> None:
    """out = a b + keep out, for row-major float32 matrices that are each taken PLAIN or TRANSPOSED."""
    height, width = np.int32(out.shape[0]), np.int32(out.shape[1])
    inner = np.int32(a.shape[1] if a_form == PLAIN else a.shape[0])
    # Fortran sees each matrix transposed, so the factors swap.
    _sgemm(
        _at(np.uint8(b_form)), _at(np.uint8(a_form)), _at(width), _at(height), _at(inner), _at(np.float32(1)),
        b.ctypes, _at(np.int32(b.shape[1])), a.ctypes, _at(np.int32(a.shape[1])),
        _at(np.float32(keep)), out.ctypes, _at(width),
    )  # fmt: skip
