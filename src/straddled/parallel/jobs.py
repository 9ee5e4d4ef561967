"""What goes to a worker, and what any kind of workers must offer."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..core.spelling import INTERFACE, Interface, called_from
from ..data.dataset import Dataset
from ..training.loop import Callback, Epoch

REPORT_SECONDS = 0.2
Report = tuple[int, list[Epoch]]  # a task's key, and its points since the last report
Values = dict[int, Any]  # by the tasks' keys


@dataclass(frozen=True)
class Job:
    """One task, or several that train as one model."""

    keys: list[int]
    work: Callable[[Dataset, list[Callback]], dict[int, Any]]  # gives the values of those that it took, by place
    interface: Interface = field(default_factory=INTERFACE.get)  # for whom its errors are written

    def run(self, data: Dataset, send: Callable[[Report], object], stopped: Callable[[int], bool]) -> Values:
        def callback(key: int) -> Callback:
            unsent: list[Epoch] = []
            due = 0.0

            def callback(point: Epoch) -> bool:
                nonlocal unsent, due
                unsent.append(point)
                if time.monotonic() < due:
                    return False
                send((key, unsent))
                unsent, due = [], time.monotonic() + REPORT_SECONDS * len(self.keys) ** 0.5
                return stopped(key)

            return callback

        with called_from(self.interface):
            return {self.keys[at]: value for at, value in self.work(data, list(map(callback, self.keys))).items()}


class Workers(Protocol):
    """A job whose worker dies is run again. Its seeds give the same results."""

    @property
    def count(self) -> int: ...

    def start(self, job: Job) -> None: ...

    def stop(self, key: int) -> None: ...

    def reports(self) -> Iterator[Report]: ...

    def finished(self) -> Iterator[tuple[Job, Values]]:
        """The jobs that have ended since the last call, with their values. Raises what a job raised."""
