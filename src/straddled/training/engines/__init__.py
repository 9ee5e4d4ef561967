"""Engines do one epoch's arithmetic. Batch order, history and stopping are written once, above them."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ...core.errors import StraddledError, require_extra
from ...core.spelling import flag
from ..config import TrainingConfig


class Engine(Protocol):
    """Trains a copy of a Network, or of a Snapshot of its own framework's model.

    Rows are float32; a blank is NaN, read as `fill` and left out of the loss.
    """

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        """Step through rows[order]. Returns the mean over rows of the loss before their batch's update."""

    def loss(self, rows: np.ndarray) -> float: ...

    def network(self) -> Any: ...


def batches(config: TrainingConfig, count: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The order of an epoch's rows, and how many make a batch."""
    size = config.batch(count)
    return rng.permutation(count) if size < count else np.arange(count), size


def run_epoch(
    engine: Engine, config: TrainingConfig, rows: np.ndarray, rng: np.random.Generator, epoch: int = 1
) -> float:
    return engine.epoch(rows, *batches(config, len(rows), rng), config.rate_in(epoch))


def engine_name(config: TrainingConfig, framework: str | None = None) -> str:
    """The fastest engine that can do the job, or the one asked for if it can. A framework's model needs its own."""
    able, lack = [framework] if framework else ["native", "torch", "keras"], "train this architecture"
    if needs := [*map(flag, config.regularizers), *["--device cuda"] * (config.device == "cuda")]:
        if "torch" not in able:
            raise StraddledError(f"{needs[0]} needs the torch engine, and so a PyTorch model. Leave it out.")
        able, lack = ["torch"], f"serve {needs[0]}"
    name = able[0] if config.engine == "auto" else config.engine
    if name not in able:
        raise StraddledError(f"The {name} engine cannot {lack}. Use --engine {able[0]}.")
    if name != "native":
        require_extra(name)
    return name


def engine_maker(
    config: TrainingConfig, framework: str | None = None, rows: int = 0, cores: int | None = None
) -> Callable[..., Engine]:
    """It takes the network, the recipe and the fill. Given `cores`, the native engine spreads heavy steps over them."""
    module = import_module(f"{__name__}.{(name := engine_name(config, framework))}")
    return partial(module.engine_for_cores, rows=rows, cores=cores) if cores and name == "native" else module.engine
