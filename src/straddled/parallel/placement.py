"""Where tasks run, and which of them train together as one model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from ..core.memory import usable_memory
from ..data.dataset import Dataset
from ..training.devices import device_for, usable_cores
from ..training.engines import engine_name
from ..training.loop import Callback
from ..training.tasks import TrainingTask, train_together
from .jobs import Job

# On the CPU a stack saves PyTorch's overhead for each step, until its batches together pass this many rows.
STACKED_ROWS, MOST_STACKED = 1024, 16
FEWEST_STACKS = 8  # fixed, so that the result does not depend on the number of workers


@dataclass(frozen=True)
class Placement:
    workers: int = 1  # on this machine
    scheduler: str | None = None  # in their place
    device: Literal["cpu", "cuda"] = "cpu"
    stack: int = 1  # the most trainings in one model

    @classmethod
    def of(
        cls,
        data: Dataset,
        task: TrainingTask,
        count: int,
        jobs: int | None,
        scheduler: str | None,
        together: int | None = None,
    ) -> "Placement":
        """For `count` trainings like this one. Of a study's, which come a few at a time, a GPU takes `together`."""
        config, workers = task.config, min(jobs or usable_cores(), max(count, 1))
        device = config.known_device  # a cluster's machines are not ours to look at
        if not scheduler:
            device = device_for(config, data.shape, count, workers, together or count)
            workers = 1 if device == "cuda" else min(workers, max(int(usable_memory() / task.memory(data)), 1))
        stack = 1
        if config.architecture == "dense" and device == "cuda":
            stack = together or count
        elif config.architecture == "dense" and engine_name(config) == "torch" and not together:
            stack = min(count // FEWEST_STACKS, STACKED_ROWS // config.batch(data.shape[0]), MOST_STACKED)
        return cls(workers, scheduler, device, max(stack, 1))

    def jobs(self, tasks: Mapping[int, Any], workers: int) -> list[Job]:
        groups: dict[Any, dict[int, Any]] = {}
        for key, task in tasks.items():
            if isinstance(task, TrainingTask):
                task = replace(task, config=replace(task.config, device=self.device))
            stackable = isinstance(task, TrainingTask) and self.stack > 1
            groups.setdefault(task.kin if stackable else key, {})[key] = task
        found = []
        for group in groups.values():
            size = min(self.stack, -(-len(group) // workers)) if self.device == "cuda" else self.stack
            for keys in (list(group)[at : at + size] for at in range(0, len(group), size)):
                members = [group[key] for key in keys]
                found.append(Job(keys, partial(train_together if len(keys) > 1 else _alone, members)))
        return found


def _alone(tasks: list[Any], data: Dataset, callbacks: list[Callback]) -> dict[int, Any]:
    return {0: tasks[0](data, callbacks[0])}
