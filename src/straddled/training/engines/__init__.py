"""Engines do one epoch's arithmetic. Batch order, history and stopping are written once, above them."""

from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ...core.errors import StraddledError, require_extra
from ..recipe import Recipe


class Engine(Protocol):
    """Trains a copy of a Network, or of a Snapshot of its own framework's model.

    Rows are float32; a blank is NaN, read as `fill` and left out of the loss.
    """

    def __init__(self, network: Any, recipe: Recipe, fill: np.ndarray) -> None: ...

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int) -> float:
        """Step through rows[order]. Returns the mean over rows of the loss before their batch's update."""

    def loss(self, rows: np.ndarray) -> float: ...

    def network(self) -> Any: ...


def run_epoch(engine: Engine, recipe: Recipe, rows: np.ndarray, rng: np.random.Generator) -> float:
    size = min(recipe.batch_size or len(rows), len(rows))
    return engine.epoch(rows, rng.permutation(len(rows)) if size < len(rows) else np.arange(size), size)


def engine_name(recipe: Recipe, framework: str | None = None) -> str:
    """The fastest engine that can do the job, or the one asked for if it can. A framework's model needs its own."""
    able = [framework] if framework else ["torch"] if recipe.device == "cuda" else ["native", "torch", "keras"]
    name = able[0] if recipe.engine == "auto" else recipe.engine
    if recipe.device == "cuda" and name != "torch":
        raise StraddledError(f"The {name} engine runs on the CPU only. Use --engine torch with --device cuda.")
    if name not in able:
        raise StraddledError(f"The {name} engine cannot train this architecture. Use --engine {able[0]}.")
    if name != "native":
        require_extra(name)
    if recipe.device == "cuda" and not import_module("torch").cuda.is_available():
        raise StraddledError("--device cuda needs a GPU that PyTorch can use, and it sees none. Use --device cpu.")
    return name


def engine_class(recipe: Recipe, framework: str | None = None) -> type[Engine]:
    name = engine_name(recipe, framework)
    return getattr(import_module(f"{__name__}.{name}"), f"{name.title()}Engine")
