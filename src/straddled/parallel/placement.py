"""Where tasks run, and which of them train together as one model."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from ..core.memory import usable_memory
from ..data.dataset import Dataset
from ..training.devices import device_for, usable_cores
from ..training.engines import engine_name
from ..training.history import Callback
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
    stack: int = 1  # the most runs in one model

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
        """For `count` tasks like this one. Of a study's, which come a few at a time, a GPU takes `together`."""
        config = task.config
        model = task.model(data)
        rows = data.shape[0]
        workers = min(jobs or usable_cores(), max(count, 1))
        device = config.known_device
        if not scheduler:  # a cluster's machines are not ours to look at
            device = device_for(model, rows, count, workers, together or count)
            fitting = max(int(usable_memory() / task.memory(data)), 1)
            workers = 1 if device == "cuda" else min(workers, fitting)
        stack = 1
        if model.can_stack and device == "cuda":
            stack = together or count
        elif model.can_stack and engine_name(config) == "torch" and not together:
            stack = min(count // FEWEST_STACKS, STACKED_ROWS // config.batch(rows), MOST_STACKED)
        return cls(workers, scheduler, device, max(stack, 1))

    def jobs(self, tasks: Mapping[int, Any], workers: int) -> list[Job]:
        """The tasks, which come by their keys, cut into what one worker takes at once."""
        placed = {key: self._on_device(task) for key, task in tasks.items()}
        groups = defaultdict(list)
        for key, task in placed.items():
            is_stacked = isinstance(task, TrainingTask) and self.stack > 1
            groups[task.stack_key if is_stacked else key].append(key)
        jobs = []
        for group in groups.values():
            size = min(self.stack, math.ceil(len(group) / workers)) if self.device == "cuda" else self.stack
            for first in range(0, len(group), size):
                keys = group[first : first + size]
                work = train_together if len(keys) > 1 else _alone
                jobs.append(Job(keys, partial(work, [placed[key] for key in keys])))
        return jobs

    def _on_device(self, task: Any) -> Any:
        if not isinstance(task, TrainingTask):
            return task
        return replace(task, config=replace(task.config, device=self.device))


def _alone(tasks: list[Any], data: Dataset, callbacks: list[Callback]) -> dict[int, Any]:
    return {0: tasks[0](data, callbacks[0])}
