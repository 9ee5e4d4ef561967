"""What runs inside a local worker. It shares a folder with its parent, for the data, stop requests and results."""

import math
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import psutil
from joblib.externals import loky
from joblib.externals.loky.backend.reduction import dumps, loads

from ..data.sharing import SPLITS
from .jobs import Job, Values

DATA = "data"
WATCH_SECONDS = 1

_state: dict[str, Any] = {}


def join(folder: Path, channel: Any, parent_id: int) -> None:
    """A new worker's first step."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to us all, and the parent decides
    threading.Thread(target=_end_with_parent, args=(parent_id, folder), daemon=True).start()
    _allow_growth()
    _state.update(folder=folder, channel=channel, data=joblib.load(folder / DATA, mmap_mode="r"))
    SPLITS.folder = folder


def _allow_growth() -> None:
    """Loky takes 300 MB more, as from a framework or a large table, for a leak. It then warns and replaces the worker.

    The new worker must import its framework again, which takes seconds. There is no public setting for this, so
    pyproject.toml bounds joblib, and a test holds it.
    """
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = math.inf


def _end_with_parent(parent_id: int, folder: Path) -> None:
    # By the parent's own state, because on Windows an orphan keeps its parent's id.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    try:
        # They hold the user's rows. Whatever is left, the next `scratch_folder` clears away.
        for path in list(folder.rglob("*")):
            with suppress(OSError):
                path.unlink()
    finally:
        os._exit(1)


def stop_file(folder: Path, key: int) -> Path:
    """Once it exists, the task with that key has been asked to end."""
    return folder / f"stop-{key}"


def run(job: Job) -> Path | Values:
    """The job's values, for `collect`."""
    folder: Path = _state["folder"]
    values = job.run(_state["data"], _state["channel"].put, lambda key: stop_file(folder, key).exists())
    path = folder / f"values-{min(values)}"
    try:
        path.write_bytes(dumps(values))  # as the job came, so that a class from a notebook stays the same class
    except OSError:  # on a full disk, the pipe must do
        return values
    return path


def collect(answer: Path | Values) -> Values:
    """In the parent: the values that `run` left."""
    if not isinstance(answer, Path):
        return answer
    values: Values = loads(answer.read_bytes())
    answer.unlink()
    return values
