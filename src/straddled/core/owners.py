"""Which process owns a trial or a run, so that one left by a killed process can be told from one under way."""

import socket
from collections.abc import Sequence
from typing import Any

import psutil


def this_process() -> list[Any]:
    return [socket.gethostname(), psutil.Process().pid, psutil.Process().create_time()]


def is_alive(owner: Sequence[Any] | None) -> bool | None:
    """None for a process on another machine."""
    if owner is None:
        return False
    host, pid, born = owner
    if host != socket.gethostname():
        return None
    try:
        process = psutil.Process(pid)
        return bool(abs(process.create_time() - born) <= 1 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
