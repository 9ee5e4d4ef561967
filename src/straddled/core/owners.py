"""Which process owns a trial or a run, so that one left by a killed process can be told from one under way."""

import hashlib
import socket
from collections.abc import Sequence
from typing import Any

import psutil


def this_process() -> list[Any]:
    """Its machine, its id, and when it began, since ids are used again."""
    process = psutil.Process()
    return [_this_machine(), process.pid, process.create_time()]


def is_alive(owner: Sequence[Any] | None) -> bool | None:
    """None for a process on another machine."""
    if owner is None:
        return False
    machine, pid, born = owner
    if machine not in (_this_machine(), socket.gethostname()):  # version 0.2.0 stored the name itself
        return None
    try:
        process = psutil.Process(pid)
        return bool(abs(process.create_time() - born) <= 1 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _this_machine() -> str:
    """A store needs to tell machines apart, but not to know their names."""
    return hashlib.sha256(socket.gethostname().encode()).hexdigest()[:16]
