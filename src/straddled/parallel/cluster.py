"""The workers of a Dask cluster. They get the data once, and never talk to the store."""

import logging
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import distributions
from typing import Any

from distributed import Client, Event, Future, KilledWorker, Worker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..training.devices import require_gpu
from ..training.history import Epoch
from .jobs import Job, Report, Values

CONNECT_SECONDS = 15
INSTALL = "Install this release of straddled, and any plugin of yours, on all the cluster's machines."


def _release() -> str | None:
    """None where we run from the source, as under `mlflow run` with conda."""
    return next((found.version for found in distributions(name="straddled")), None)


class Holder(WorkerPlugin):
    """Dask gives a plugin to every worker, even one that joins later, where scattered data dies with its holders."""

    def __init__(self, data: Dataset, on_gpus: bool) -> None:
        self.data = data
        self.on_gpus = on_gpus
        self.release = _release()

    def setup(self, worker: Worker) -> None:
        theirs = _release()
        if self.release and theirs and theirs != self.release:
            raise StraddledError(f"A worker has straddled {theirs}, and this is {self.release}. {INSTALL}")
        if self.on_gpus:
            require_gpu()


class ClusterWorkers:
    def __init__(
        self, data: Dataset, address: str, on_gpus: bool, hear: Callable[[Report], None], closing: ExitStack
    ) -> None:
        self.address = address
        self.name = f"straddled-{uuid.uuid4().hex}"
        self.on_gpus = on_gpus
        self.running: list[tuple[Job, Future]] = []
        try:
            self.client = closing.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise StraddledError(
                f"No Dask scheduler answers at {address}. "
                f"Give {spelled('scheduler')} the address that `dask scheduler` prints."
            ) from error
        except TypeError as error:  # Dask's word for a missing SSL context
            raise StraddledError(f"{address} needs certificates. Set distributed.comm.tls in Dask's config.") from error
        closing.callback(self._leave)
        try:
            self.client.register_plugin(Holder(data, on_gpus), self.name)
        except ImportError as error:
            raise StraddledError(f"The cluster lacks {error.name}. {INSTALL}") from error
        self.client.subscribe_topic(self.name, lambda event: hear(_report_in(event)))
        if not self.client.nthreads():
            logging.getLogger(__name__).warning("The cluster has no workers yet. Waiting for them.")

    @property
    def count(self) -> int:
        """Asked each time, as workers come and go. A worker's threads share its one GPU."""
        with self._failures_named():
            threads = self.client.nthreads()
        slots = len(threads) if self.on_gpus else sum(threads.values())
        return max(slots, 1)

    def start(self, job: Job) -> None:
        key = f"{self.name}-{job.keys[0]}-{len(job.keys)}"  # what is left of a job may begin with the same task
        future = self.client.submit(_run, self.name, [job], key=key, priority=-job.keys[0])
        self.running.append((job, future))

    def stop(self, key: int) -> None:
        Event(f"{self.name}-{key}", self.client).set()

    def finished(self) -> Iterator[tuple[Job, Values]]:
        ended = [(job, future) for job, future in self.running if future.status not in ("pending", "lost")]
        for job, future in ended:
            with self._failures_named():
                try:
                    values = future.result(timeout=CONNECT_SECONDS)
                except TimeoutError:  # its worker died holding the result, and it is being made again
                    continue
            self.running.remove((job, future))
            yield job, values

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise StraddledError("Dask's workers keep dying, most often for lack of memory. Give them more.") from error
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise StraddledError(
                f"The Dask scheduler at {self.address} went away. Finished runs are kept: start it again, and "
                f"repeat the job, for compare with {spelled('resume', True)}."
            ) from error
        except RuntimeError as error:
            if "deserialization of the task graph" not in str(error):
                raise
            raise StraddledError(f"The scheduler cannot read our tasks. {INSTALL}") from error

    def _leave(self) -> None:
        if self.client.status != "running":
            return
        with suppress(OSError, ValueError):  # the scheduler has gone, or never took the plugin
            for job, _ in self.running:
                for key in job.keys:
                    self.stop(key)  # Dask cannot cancel a task that has begun
            self.client.unregister_worker_plugin(self.name)


def _run(name: str, jobs: list[Job]) -> Values:
    [job] = jobs
    worker = get_worker()

    def send(report: Report) -> None:
        worker.log_event(name, {"key": report.key, "points": [list(point) for point in report.points]})

    def stopped(key: int) -> bool:
        return bool(Event(f"{name}-{key}").is_set())

    return job.run(worker.plugins[name].data, send, stopped)


def _report_in(event: tuple[float, dict[str, Any]]) -> Report:
    """Dask's events carry only plain lists and numbers."""
    _, message = event
    return Report(message["key"], [Epoch(*point) for point in message["points"]])
