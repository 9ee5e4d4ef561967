"""Refusing at once what could only end with the system killing us."""

from contextlib import suppress
from pathlib import Path

import psutil

from ..core.errors import StraddledError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_memory() -> int:
    """In bytes: the machine's, or a container's share of it."""
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return int(min(limits))


def require_memory(size: float, what: str, remedy: str) -> None:
    if size > (limit := usable_memory()):
        raise StraddledError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and this machine has {limit / 1e9:,.1f}. {remedy}"
        )
