"""A short stack of runs on the GPU, held against the same runs on the CPU. It prints the free bytes, or 0."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import torch

from ..data.dataset import Dataset
from ..data.splits import split
from ..initializers.registry import resolve
from .config import TrainingConfig
from .history import RunResult
from .loop import fit
from .optimizers import OPTIMIZERS
from .stacked import Member, fit_together

TOLERANCE = 1e-3


def agrees_with_cpu(device: Literal["cpu", "cuda"]) -> bool:
    """With each optimiser, blanks, a short last batch, and enough steps for the replay of a recorded one."""
    rng = np.random.default_rng(0)
    rows = rng.random((250, 3)) @ rng.random((3, 12))
    rows[::7, 2] = np.nan
    split_of = partial(split, Dataset.of(rows), "minmax", 0)
    for optimizer in OPTIMIZERS:
        config = TrainingConfig(
            resolve("glorot_uniform"), (9, 3, 9), optimizer=optimizer, learning_rate=0.01, batch_size=64, epochs=6
        )
        members = [Member(replace(config, device=device), run, lambda epoch: False) for run in range(2)]
        for run, result in fit_together(members, split_of).items():
            if not _same(result, fit(config, split_of(run), run)):
                return False
    return True


def _same(result: RunResult, expected: RunResult) -> bool:
    if len(result.history) != len(expected.history):
        return False
    return all(np.allclose(result.history[key], expected.history[key], TOLERANCE) for key in ("train_loss", "val_loss"))


if __name__ == "__main__":
    print(torch.cuda.mem_get_info()[0] if agrees_with_cpu("cuda") else 0)
