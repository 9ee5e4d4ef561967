"""Runs tasks on worker processes. One channel carries progress out of a task and a stop request into it."""

import os
import queue
import signal
import tempfile
import threading
import time
from collections.abc import Hashable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import joblib
from joblib.externals import loky

from ..core.errors import StraddledError
from ..data.dataset import Dataset
from ..training.loop import Point, Watcher

REPORT_SECONDS = 0.2
RESTARTS = 2
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


class Task(Hashable, Protocol):
    def __call__(self, data: Dataset, watch: Watcher) -> Any: ...


class Progress(NamedTuple):
    task: Any
    points: list[Point]  # those since the last report


class Done(NamedTuple):
    task: Any
    value: Any


def usable_cores() -> int:
    """Respects affinity and a container's quota."""
    return int(joblib.cpu_count())


class Executor:
    """Single-threaded workers that map one copy of the data into memory.

    While it is open, the first Ctrl-C or SIGTERM waits for `events` to hand over what has finished.
    """

    def __init__(self, data: Dataset, workers: int) -> None:
        self.data, self.workers = data, workers
        self.pending: dict[int, tuple[Task, Future]] = {}
        self.submitted = self.restarts = 0
        self.interrupted = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="straddled-")))
            joblib.dump(self.data, self.folder / "data")
            self._open_pool()
            stack.callback(lambda: self.pool.shutdown(kill_workers=True))
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._interrupt))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stack.close()

    def submit(self, task: Task) -> None:
        self.submitted += 1
        try:
            future = self.pool.submit(_run, self.submitted, task)
        except BrokenExecutor as error:  # a worker has just died; `events` starts this task again with the others
            (future := Future()).set_exception(error)
        self.pending[self.submitted] = task, future

    def stop(self, task: Task) -> None:
        """Ask a task to end after its current epoch. It is still reported as done."""
        for key, (candidate, _) in self.pending.items():
            if candidate is task:
                (self.folder / f"stop-{key}").touch()

    def events(self) -> Iterator[Progress | Done]:
        """Until no task is left. More may be submitted on the way."""
        while self.pending:
            interrupted = self.interrupted
            yield from self._progress()
            ended = {key: entry for key, entry in self.pending.items() if entry[1].done()}
            lost = [key for key, (_, future) in ended.items() if isinstance(future.exception(), BrokenExecutor)]
            for key, (task, future) in ended.items():
                if key not in lost:
                    del self.pending[key]
                    yield Done(task, future.result())
            if interrupted:
                raise KeyboardInterrupt
            if lost and len(lost) == len(self.pending) and not self.interrupted:
                self._restart()
            elif not ended:
                time.sleep(0.02)

    def _progress(self) -> Iterator[Progress]:
        for _ in range(1000):  # bounded, so that busy workers cannot keep results waiting
            try:
                key, points = self.channel.get_nowait()
            except queue.Empty:
                return
            if key in self.pending:
                yield Progress(self.pending[key][0], points)

    def _open_pool(self) -> None:
        self.channel = loky.backend.get_context().Queue()
        self.pool = loky.ProcessPoolExecutor(
            self.workers,
            initializer=_join,
            initargs=(self.folder, self.channel, os.getpid()),
            env={"TF_CPP_MIN_LOG_LEVEL": "3", **dict.fromkeys(THREAD_SETTINGS, "1")},
        )

    def _restart(self) -> None:
        """Run the unfinished tasks again on fresh workers. Their seeds give the same results."""
        self.restarts += 1
        if self.restarts > RESTARTS:
            raise StraddledError(
                "Worker processes keep dying, most often for lack of memory. Use fewer --jobs or less data."
            )
        self._open_pool()
        self.pending = {key: (task, self.pool.submit(_run, key, task)) for key, (task, _) in self.pending.items()}

    def _interrupt(self, *signal_and_frame: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True


_worker: dict[str, Any] = {}


def _join(folder: Path, channel: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to us all, and the parent decides
    # Or loky takes the import of a framework for a leak, and replaces the worker with a warning.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    _worker.update(folder=folder, channel=channel, data=joblib.load(folder / "data", mmap_mode="r"))

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(key: int, task: Task) -> Any:
    unsent: list[Point] = []
    due = 0.0

    def watch(point: Point) -> bool:
        nonlocal unsent, due
        unsent.append(point)
        if time.monotonic() < due:
            return False
        _worker["channel"].put((key, unsent))
        unsent, due = [], time.monotonic() + REPORT_SECONDS
        return bool((_worker["folder"] / f"stop-{key}").exists())

    return task(_worker["data"], watch)
