"""Single-threaded worker processes on this machine, which map one copy of the data into memory.

If a worker dies within a long message, whoever reads that pipe waits for the rest for ever. So results go by files, and
progress is read by a thread that nothing waits for.
"""

import os
import queue
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import joblib
from joblib.externals import loky
from joblib.externals.loky.backend.reduction import dumps, loads

from ..core.errors import StraddledError
from ..data.dataset import Dataset
from ..data.sharing import SPLITS
from ..io.files import scratch_folder
from .jobs import Job, Report, Values

RESTARTS = 2
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


class LocalWorkers:
    def __init__(self, data: Dataset, count: int, closing: ExitStack) -> None:
        self.count, self.restarts = count, 0
        self.running: list[tuple[Job, Future]] = []
        self.heard, self.closed = deque[Report](), False
        self.folder = closing.enter_context(scratch_folder())
        joblib.dump(data, self.folder / "data")
        self._open_pool()
        closing.callback(self._close)

    def start(self, job: Job) -> None:
        try:
            future = self.pool.submit(_run, job)
        except BrokenExecutor as error:  # a worker has just died; `finished` starts this job again with the others
            (future := Future()).set_exception(error)
        self.running.append((job, future))

    def stop(self, key: int) -> None:
        (self.folder / f"stop-{key}").touch()

    def reports(self) -> Iterator[Report]:
        for _ in range(len(self.heard)):
            yield self.heard.popleft()

    def finished(self) -> Iterator[tuple[Job, Values]]:
        lost = []
        for job, future in [entry for entry in self.running if entry[1].done()]:
            if isinstance(future.exception(), BrokenExecutor):
                lost.append(job)
            else:
                self.running.remove((job, future))
                yield job, _collected(future.result())
        if lost and len(lost) == len(self.running):
            self.restarts += 1
            if self.restarts > RESTARTS:
                raise StraddledError(
                    "Worker processes keep dying, most often for lack of memory. Use fewer --jobs or less data."
                )
            self.running = []
            self._open_pool()
            for job in lost:
                self.start(job)

    def _close(self) -> None:
        self.closed = True
        # Not by the pool's own kill_workers, which can trip over jobs that are still queued, and print a traceback.
        for process in list(self.pool._processes.values()):
            process.terminate()
        self.pool.shutdown()

    def _open_pool(self) -> None:
        channel = loky.backend.get_context().Queue()
        threading.Thread(target=self._listen, args=(channel,), daemon=True).start()
        self.pool = loky.ProcessPoolExecutor(
            self.count,
            initializer=_join,
            initargs=(self.folder, channel, os.getpid()),
            env={"TF_CPP_MIN_LOG_LEVEL": "3", **dict.fromkeys(THREAD_SETTINGS, "1")},
        )

    def _listen(self, channel: Any) -> None:
        while not self.closed:
            with suppress(queue.Empty):
                self.heard.append(channel.get(timeout=0.1))


_worker: dict[str, Any] = {}


def _join(folder: Path, channel: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to us all, and the parent decides
    # Or loky takes the import of a framework for a leak, and replaces the worker with a warning.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    _worker.update(folder=folder, channel=channel, data=joblib.load(folder / "data", mmap_mode="r"))
    SPLITS.folder = folder

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        shutil.rmtree(folder, ignore_errors=True)  # it holds the user's rows, and the parent was killed
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(job: Job) -> Path | Values:
    folder: Path = _worker["folder"]
    values = job.run(_worker["data"], _worker["channel"].put, lambda key: (folder / f"stop-{key}").exists())
    with suppress(OSError):  # on a full disk, the pipe must do
        (path := folder / f"values-{min(values)}").write_bytes(dumps(values))
        return path
    return values


def _collected(answer: Path | Values) -> Values:
    if not isinstance(answer, Path):
        return answer
    values: Values = loads(answer.read_bytes())
    answer.unlink()
    return values
