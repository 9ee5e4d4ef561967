"""Single-threaded worker processes on this machine, which map one copy of the data into memory.

If a worker dies within a long message, whoever reads that pipe waits for the rest for ever. So results go by files, and
progress is read by a thread that nothing waits for.
"""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from typing import Any

import joblib
from joblib.externals import loky

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..io.files import scratch_folder
from . import worker
from .jobs import Job, Report, Values

RESTARTS = 2
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


class _Launcher:
    """The `context` of a pool: loky's own, but it remembers the processes, so that we can end them."""

    def __init__(self) -> None:
        self.context = loky.backend.get_context()
        self.processes: list[Any] = []

    def Process(self, **settings: Any) -> Any:
        process = self.context.Process(**settings)
        self.processes.append(process)
        return process

    def terminate_all(self) -> None:
        while self.processes:
            process = self.processes.pop()
            if process.pid is not None:  # it has been started
                process.terminate()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)


class LocalWorkers:
    def __init__(self, data: Dataset, count: int, hear: Callable[[Report], None], closing: ExitStack) -> None:
        self.count = count
        self.hear = hear
        self.restarts = 0
        self.closed = False
        self.running: list[tuple[Job, Future]] = []
        self.launcher = _Launcher()
        self.folder = closing.enter_context(scratch_folder())
        joblib.dump(data, self.folder / worker.DATA)
        self._open_pool()
        closing.callback(self._close)

    def start(self, job: Job) -> None:
        try:
            future = self.pool.submit(worker.run, job)
        except BrokenExecutor as error:  # a worker has just died; `finished` starts this job again with the others
            future = Future()
            future.set_exception(error)
        self.running.append((job, future))

    def stop(self, key: int) -> None:
        worker.stop_file(self.folder, key).touch()

    def finished(self) -> Iterator[tuple[Job, Values]]:
        ended = [(job, future) for job, future in self.running if future.done()]
        lost = []
        for job, future in ended:
            if isinstance(future.exception(), BrokenExecutor):
                lost.append(job)
            else:
                self.running.remove((job, future))
                yield job, worker.collect(future.result())
        if lost and len(lost) == len(self.running):  # one death breaks the whole pool, job by job
            self._restart(lost)

    def _restart(self, jobs: list[Job]) -> None:
        self.restarts += 1
        if self.restarts > RESTARTS:
            raise StraddledError(
                f"Worker processes keep dying, most often for lack of memory. Use fewer {spelled('jobs')} or less data."
            )
        self.running = []
        self._open_pool()
        for job in jobs:
            self.start(job)

    def _close(self) -> None:
        self.closed = True
        # Not by the pool's own kill_workers, which can trip over jobs that are still queued, and print a traceback.
        self.launcher.terminate_all()
        self.pool.shutdown()

    def _open_pool(self) -> None:
        channel = self.launcher.Queue()
        threading.Thread(target=self._listen, args=(channel,), daemon=True).start()
        self.pool = loky.ProcessPoolExecutor(
            self.count,
            context=self.launcher,
            initializer=worker.join,
            initargs=(self.folder, channel, os.getpid()),
            env={"TF_CPP_MIN_LOG_LEVEL": "3", **dict.fromkeys(THREAD_SETTINGS, "1")},
        )

    def _listen(self, channel: Any) -> None:
        while not self.closed:
            with suppress(queue.Empty):
                self.hear(channel.get(timeout=0.1))
