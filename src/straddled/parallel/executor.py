"""Runs tasks on workers. One channel carries progress out of a task and a stop request into it."""

import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any, NamedTuple, Self

from ..core.errors import require_extra
from ..data.dataset import Dataset
from ..training.history import Epoch
from .jobs import Report, Workers
from .local import LocalWorkers
from .placement import Placement


class Progress(NamedTuple):
    task: Any
    points: list[Epoch]  # those since the last report


class Done(NamedTuple):
    task: Any
    value: Any


class Executor:
    """A task is a function of the data and a callback.

    While this is open, the first Ctrl-C or SIGTERM waits for `events` to hand over what has finished.
    """

    def __init__(self, data: Dataset, placement: Placement) -> None:
        self.data = data
        self.placement = placement
        self.keys = count()
        self.reports = deque[Report]()  # the workers' threads add to it
        self.waiting: dict[int, Any] = {}
        self.started: dict[int, Any] = {}
        self.jobs = 0  # under way
        self.interrupted = False

    def __enter__(self) -> Self:
        with ExitStack() as closing:
            self.workers = self._workers(closing)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    previous = signal.signal(number, self._interrupt)
                    closing.callback(signal.signal, number, previous)
            self.closing = closing.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.close()

    @property
    def slots(self) -> int:
        """How many tasks it takes to keep the workers busy."""
        return self.workers.count * self.placement.stack

    def submit(self, task: Any) -> None:
        self.waiting[next(self.keys)] = task

    def stop(self, task: Any) -> None:
        """Ask a task to end after its current epoch. It is still reported as done."""
        for key, candidate in (self.waiting | self.started).items():
            if candidate is task:
                self.workers.stop(key)

    def events(self) -> Iterator[Progress | Done]:
        """Until no task is left. More may be submitted on the way."""
        while self.waiting or self.started:
            interrupted = self.interrupted  # read once, so that a whole round follows the signal
            if not interrupted:
                self._dispatch()
            yield from self._progress()
            idle = True
            for job, values in self.workers.finished():
                idle = False
                self.jobs -= 1
                # A stack's results are handed over before the tasks that it had no room for are trained.
                self._start({key: self.started[key] for key in job.keys if key not in values})
                for key, value in values.items():
                    yield Done(self.started.pop(key), value)
            if interrupted:
                raise KeyboardInterrupt
            if idle:
                time.sleep(0.02)

    def _progress(self) -> Iterator[Progress]:
        """Only what has come by now, or busy workers could keep us here."""
        for _ in range(len(self.reports)):
            key, points = self.reports.popleft()
            if key in self.started:
                yield Progress(self.started[key], points)

    def _dispatch(self) -> None:
        """Start what has been submitted. While the GPUs are busy it waits instead, to make up the next stack."""
        if self.waiting and (self.placement.device == "cpu" or self.jobs < self.workers.count):
            self._start(self.waiting)
            self.started |= self.waiting
            self.waiting = {}

    def _start(self, tasks: dict[int, Any]) -> None:
        if not tasks:
            return
        for job in self.placement.jobs(tasks, self.workers.count):
            self.workers.start(job)
            self.jobs += 1

    def _workers(self, closing: ExitStack) -> Workers:
        if not self.placement.scheduler:
            return LocalWorkers(self.data, self.placement.workers, self.reports.append, closing)
        require_extra("dask")
        from .cluster import ClusterWorkers

        on_gpus = self.placement.device == "cuda"
        return ClusterWorkers(self.data, self.placement.scheduler, on_gpus, self.reports.append, closing)

    def _interrupt(self, *signal_and_frame: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
