"""What goes to a worker, and what any kind of workers must offer."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ...data.dataset import Dataset
from ...training.loop import Point, Watcher

REPORT_SECONDS = 0.2
Report = tuple[int, list[Point]]  # a task's key, and its points since the last report
Values = dict[int, Any]  # by the tasks' keys


@dataclass(frozen=True)
class Job:
    """One task, or several that train as one model."""

    keys: list[int]
    work: Callable[[Dataset, list[Watcher]], dict[int, Any]]  # gives the values of those that it took, by place

    def run(self, data: Dataset, send: Callable[[Report], object], stopped: Callable[[int], bool]) -> Values:
        def watcher(key: int) -> Watcher:
            unsent: list[Point] = []
            due = 0.0

            def watch(point: Point) -> bool:
                nonlocal unsent, due
                unsent.append(point)
                if time.monotonic() < due:
                    return False
                send((key, unsent))
                unsent, due = [], time.monotonic() + REPORT_SECONDS * len(self.keys) ** 0.5
                return stopped(key)

            return watch

        return {self.keys[at]: value for at, value in self.work(data, list(map(watcher, self.keys))).items()}


class Workers(Protocol):
    """A job whose worker dies is run again. Its seeds give the same results."""

    @property
    def count(self) -> int: ...

    def start(self, job: Job) -> None: ...

    def stop(self, key: int) -> None: ...

    def reports(self) -> Iterator[Report]: ...

    def finished(self) -> Iterator[tuple[Job, Values]]:
        """The jobs that have ended since the last call, with their values. Raises what a job raised."""
