"""How the native engine's functions are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

from ....nn import activations, losses, soap
from ... import optimizers, rotation

_FILES = [
    *sorted(Path(__file__).parent.glob("*.py")),
    *(Path(str(each.__file__)) for each in (activations, losses, soap, optimizers, rotation)),
]
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in _FILES))


def uncached(function: Callable[..., Any], **options: Any) -> Any:
    """For a closure, whose code is cached as part of its callers'."""
    # Nothing here allocates, so views need no counting of references, which would be a third of a small step.
    return njit(function, nogil=True, _nrt=False, error_model="numpy", **options)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    # Numba's cache notices changes to a function's own file only. The name ties it to its callees' too.
    function.__qualname__ += f"_{_SOURCES:x}"
    dispatcher = uncached(function, **options)
    with suppress(RuntimeError):  # with neither the package's folder nor the user's cache to write in, it compiles anew
        dispatcher.enable_caching()
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """For a step of an inner loop, which only compiled code calls."""
    return compiled(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def view(function: Callable[..., Any]) -> Any:
    """For one that returns a view of an array. With no references counted, its source must go into its callers'."""
    return njit(function, inline="always")
