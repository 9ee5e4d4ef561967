"""Many dense runs trained at once, as one batched model."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ..core.memory import usable_memory
from ..data.splits import Split
from ..nn.losses import mean_loss
from .config import TrainingConfig
from .devices import RESIDENT_BYTES, run_bytes, running_on
from .engines import batches
from .engines.torch.stack import Resident, Stack
from .loop import Callback, Course, RunResult
from .starting import start_network

GPU_SHARE = 0.6  # of its free memory, which is all that a stack plans to take
CPU_BYTES = 1e9


class Member(NamedTuple):
    """Its recipe differs from the others' only in the start and the learning rate."""

    config: TrainingConfig
    run: int
    callback: Callback


def fit_together(
    members: Sequence[Member], split_of: Callable[[int], Split], memory: float | None = None
) -> dict[int, RunResult]:
    """Those that fit in `memory` bytes, or at least one, by their places. Each counts an equal share of the seconds."""
    config, splits, taken = members[0].config, dict[int, Split](), list[int]()
    with running_on(config.known_device):
        torch.cuda.empty_cache()  # or what an earlier call left would not count as free
        room = memory or (GPU_SHARE * torch.cuda.mem_get_info()[0] if config.device == "cuda" else CPU_BYTES)
        room = min(room, usable_memory() / 2)  # the host holds its splits and weights too
        for at in sorted(range(len(members)), key=lambda at: members[at].run):  # so that it needs few splits
            known = splits.get(run := members[at].run)
            split = known or split_of(run)
            room -= run_bytes(config, *split.train.shape) + (0 if known else _split_bytes(split))
            if taken and room < 0:
                break
            splits[run] = split
            taken.append(at)
        return dict(zip(taken, _fit_stack([members[at] for at in taken], splits), strict=True))


def _split_bytes(split: Split) -> int:
    return RESIDENT_BYTES * sum(part.size for part in (split.train, split.validation, split.tuning) if part is not None)


def _fit_stack(members: list[Member], splits: dict[int, Split]) -> list[RunResult]:
    courses = []
    for config, run, callback in members:
        began = time.perf_counter()
        initial = start_network(config, splits[run].train, splits[run].fill, run)
        courses.append(Course(config, splits[run], run, callback, initial, time.perf_counter() - began))
    stack = Stack([course.initial for course in courses], config := members[0].config)
    owners, fills = [list(splits).index(run) for _, run, _ in members], [split.fill for split in splits.values()]
    train, validation, tuning = (
        None if parts[0] is None else Resident(parts, fills, owners, stack.device)
        for parts in zip(*((split.train, split.validation, split.tuning) for split in splits.values()), strict=True)
    )
    assert train and validation
    shuffles = [courses[owners.index(part)].shuffling for part in range(len(splits))]
    losses, began, epoch = stack.losses(train), 0.0, 0
    while True:
        held = stack.losses(validation), stack.losses(tuning) if tuning else np.full(len(members), np.nan)
        seconds = (time.perf_counter() - began) / len(members) if epoch else 0.0
        for at, course in enumerate(courses):
            if not course.ended:
                course.record(losses[at], held[0][at], held[1][at], seconds, partial(stack.network, at))
        if all(course.ended for course in courses):
            break
        began, epoch = time.perf_counter(), epoch + 1
        orders, sizes = zip(*(batches(config, train.count, rng) for rng in shuffles), strict=True)
        losses = stack.epoch(train, np.array(orders), sizes[0], [course.config.rate_in(epoch) for course in courses])
    loss = config.reconstruction_loss
    return [course.result(partial(mean_loss, loss, course.network, fill=course.split.fill)) for course in courses]
