"""How the native engine's functions are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def compiled(function: Callable[..., Any]) -> Any:
    # Numba's cache notices changes to a function's own file only. The name ties it to its callees' too.
    function.__qualname__ += f"_{_SOURCES:x}"
    # Reassociation lets sums vectorise. NaN keeps its meaning, because it marks blanks and divergence.
    liberties = {"reassoc", "contract", "arcp", "nsz"}
    return njit(function, cache=True, nogil=True, error_model="numpy", fastmath=liberties)
