"""Refusing at once what could only end with the system killing us."""

from contextlib import suppress
from pathlib import Path

import psutil

from .errors import StraddledError

MAX_COLUMNS = 100_000
MAX_CELLS = 2_000_000_000
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_memory() -> int:
    """In bytes: the machine's, or a container's share of it."""
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return int(min(limits))


def require_memory(size: float, what: str, remedy: str) -> None:
    limit = usable_memory()
    if size > limit:
        raise StraddledError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and this machine has {limit / 1e9:,.1f}. {remedy}"
        )


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise StraddledError(
            f"{name} has at least {rows:,} rows of {columns:,} columns, and the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} values. Train on a sample of it; predict takes any number of rows."
        )
