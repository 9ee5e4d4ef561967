"""What goes to a worker, and what any kind of workers must offer."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..core.spelling import INTERFACE, Interface, called_from
from ..data.dataset import Dataset
from ..training.history import Callback, Epoch

REPORT_SECONDS = 0.2
Values = dict[int, Any]  # by the tasks' keys


class Report(NamedTuple):
    """A task's progress."""

    key: int
    points: list[Epoch]  # those since its last report


@dataclass(frozen=True)
class Job:
    """One task, or several that train as one model."""

    keys: list[int]
    work: Callable[[Dataset, list[Callback]], dict[int, Any]]  # gives the values of those that it took, by place
    interface: Interface = field(default_factory=INTERFACE.get)  # for whom its errors are written

    def run(self, data: Dataset, send: Callable[[Report], object], stopped: Callable[[int], bool]) -> Values:
        """In a worker. `send` takes the tasks' reports, and `stopped` says whether one has been asked to end."""
        interval = REPORT_SECONDS * len(self.keys) ** 0.5  # or a large stack would do little but report
        callbacks: list[Callback] = [_Reporter(key, interval, send, stopped) for key in self.keys]
        with called_from(self.interface):
            values = self.work(data, callbacks)
        return {self.keys[place]: value for place, value in values.items()}


@dataclass
class _Reporter:
    """A task's callback. It gathers epochs, and now and then sends them and asks whether to stop."""

    key: int
    interval: float  # seconds
    send: Callable[[Report], object]
    stopped: Callable[[int], bool]
    unsent: list[Epoch] = field(default_factory=list)
    due: float = 0.0

    def __call__(self, point: Epoch) -> bool:
        self.unsent.append(point)
        if time.monotonic() < self.due:
            return False
        self.send(Report(self.key, self.unsent))
        self.unsent = []
        self.due = time.monotonic() + self.interval
        return self.stopped(self.key)


class Workers(Protocol):
    """Each kind is made with a function `hear`, to which it passes the tasks' reports, from any thread.

    A job whose worker dies is run again. Its seeds give the same results.
    """

    @property
    def count(self) -> int: ...

    def start(self, job: Job) -> None: ...

    def stop(self, key: int) -> None: ...

    def finished(self) -> Iterator[tuple[Job, Values]]:
        """The jobs that have ended since the last call, with their values. Raises what a job raised."""
