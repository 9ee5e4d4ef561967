"""Engines do one epoch's arithmetic. Batch order, history and stopping are written once, above them."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ...core.errors import StraddledError, require_extra
from ...core.spelling import spelled
from ...nn.network import Network
from ..config import TrainingConfig

FASTEST_FIRST = ("native", "torch", "keras")


class Engine(Protocol):
    """Trains a copy of some weights. Rows are float32; a blank is NaN, read as `fill` and left out of the loss."""

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        """Step through rows[order]. Returns the mean over rows of the loss before their batch's update."""

    def loss(self, rows: np.ndarray) -> float: ...

    def weights(self) -> Any:
        """A copy of them as they now are."""


def batches(config: TrainingConfig, count: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The order of an epoch's rows, and how many make a batch."""
    size = config.batch(count)
    order = rng.permutation(count) if size < count else np.arange(count)
    return order, size


def run_epoch(
    engine: Engine, config: TrainingConfig, rows: np.ndarray, rng: np.random.Generator, epoch: int = 1
) -> float:
    order, batch_size = batches(config, len(rows), rng)
    return engine.epoch(rows, order, batch_size, config.rate_in(epoch))


def engine_name(config: TrainingConfig, framework: str | None = None) -> str:
    """The fastest engine that can do the job, or the one asked for if it can. A framework's model needs its own."""
    able = (framework,) if framework else FASTEST_FIRST
    job = "train this architecture"
    needs_torch = [spelled(name) for name in config.torch_only]
    if config.device == "cuda":
        needs_torch.append(spelled("device", "cuda"))
    if needs_torch:
        if "torch" not in able:
            raise StraddledError(f"{needs_torch[0]} needs the torch engine, and so a PyTorch model. Leave it out.")
        able = ("torch",)
        job = f"serve {needs_torch[0]}"
    name = able[0] if config.engine == "auto" else config.engine
    if name not in able:
        raise StraddledError(f"The {name} engine cannot {job}. Use {spelled('engine', able[0])}.")
    if name != "native":
        require_extra(name)
    return name


def engine_maker(
    config: TrainingConfig, framework: str | None = None, rows: int = 0, cores: int | None = None
) -> Callable[..., Engine]:
    """It takes the weights, the config and the fill. Given `cores`, the native engine spreads heavy steps over them."""
    name = engine_name(config, framework)
    module = import_module(f"{__name__}.{name}")
    if name == "native" and cores:
        return partial(module.engine_for_cores, rows=rows, cores=cores)
    maker: Callable[..., Engine] = module.ModelEngine if framework else module.DenseEngine
    return maker


def train_briefly(
    config: TrainingConfig, rows: np.ndarray, fill: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    """With no history, for an initialiser that asks for a little training."""
    engine = engine_maker(config)(network, config, fill)
    for _ in range(epochs):
        run_epoch(engine, config, rows, rng)
    trained: Network = engine.weights()
    return trained
