"""Many dense runs trained at once, as one batched model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ..core.memory import usable_memory
from ..core.seeds import stream
from ..data.splits import Split
from ..nn.losses import mean_loss
from ..nn.network import Network
from .config import TrainingConfig
from .dense import DenseModel
from .devices import RESIDENT_BYTES, running_on
from .engines import batches
from .engines.torch.stack import Resident, Stack
from .history import Callback, Monitor, RunResult
from .loop import Part, begin, run_epochs

GPU_SHARE = 0.6  # of its free memory, which is all that a stack plans to take
CPU_BYTES = 1e9
PARTS: tuple[Part, ...] = ("train", "validation", "tuning")


class Member(NamedTuple):
    """Its config differs from the others' only in the initialiser and the learning rate."""

    config: TrainingConfig
    run: int
    callback: Callback


def fit_together(
    members: Sequence[Member], split_of: Callable[[int], Split], memory: float | None = None
) -> dict[int, RunResult]:
    """The results of those that fit in `memory` bytes, or of at least one, by their places."""
    device = members[0].config.known_device
    with running_on(device):
        taken, splits = _those_that_fit(members, split_of, memory or _free_memory(device))
        monitors = []
        for config, run, callback in (members[at] for at in taken):
            model = DenseModel(config, splits[run].train.shape[1])
            model.warm_up(splits[run])
            monitors.append(begin(model, splits[run], run, callback))
        run_epochs(_Stacked(monitors, splits), monitors)
        return dict(zip(taken, map(_result, monitors), strict=True))


def _free_memory(device: str) -> float:
    if device == "cpu":
        return CPU_BYTES
    torch.cuda.empty_cache()  # or what an earlier call left would not count as free
    return GPU_SHARE * torch.cuda.mem_get_info()[0]


def _those_that_fit(
    members: Sequence[Member], split_of: Callable[[int], Split], memory: float
) -> tuple[list[int], dict[int, Split]]:
    """Their places, and the splits of their runs."""
    room = min(memory, usable_memory() / 2)  # the host holds the splits and the weights too
    taken: list[int] = []
    splits: dict[int, Split] = {}
    for at in sorted(range(len(members)), key=lambda at: members[at].run):  # so that it needs few splits
        config, run, _ = members[at]
        split = splits.get(run) or split_of(run)
        rows, columns = split.train.shape
        room -= DenseModel(replace(config, engine="torch"), columns).run_bytes(rows)
        if run not in splits:
            room -= RESIDENT_BYTES * sum(np.size(getattr(split, part)) for part in PARTS)
        if taken and room < 0:
            break
        splits[run] = split
        taken.append(at)
    return taken, splits


def _result(monitor: Monitor) -> RunResult:
    loss = monitor.config.reconstruction_loss
    return monitor.result(partial(mean_loss, loss, monitor.kept_weights, fill=monitor.split.fill))


class _Stacked:
    """A group whose members are one model. Those of one run share its rows and its order of batches."""

    def __init__(self, monitors: list[Monitor], splits: dict[int, Split]) -> None:
        self.configs = [monitor.config for monitor in monitors]
        self.stack = Stack([monitor.initial for monitor in monitors], self.configs[0])
        self.shufflings = [stream(self.configs[0].seed, "batches", run) for run in splits]
        owners = [list(splits).index(monitor.run) for monitor in monitors]
        fills = [split.fill for split in splits.values()]
        self.rows: dict[Part, Resident] = {}
        for part in PARTS:
            rows = [getattr(split, part) for split in splits.values()]
            if rows[0] is not None:
                self.rows[part] = Resident(rows, fills, owners, self.stack.device)

    def train(self, epoch: int) -> list[float]:
        rows = self.rows["train"]
        orders, sizes = zip(*(batches(self.configs[0], rows.count, rng) for rng in self.shufflings), strict=True)
        rates = [config.rate_in(epoch) for config in self.configs]
        return list(self.stack.epoch(rows, np.array(orders), sizes[0], rates))

    def losses(self, part: Part) -> list[float]:
        if part not in self.rows:
            return [math.nan] * len(self.configs)
        return list(self.stack.losses(self.rows[part]))

    def weights(self, member: int) -> Network:
        return self.stack.network(member)
