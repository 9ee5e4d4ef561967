"""The one epoch loop: batch order, history, stopping and divergence, above every engine."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.rec import recarray  # a worker can send the class by name only once this module is loaded
from threadpoolctl import threadpool_limits

from ..adapters.slots import framework_of
from ..analysis.baselines import mean_baseline
from ..analysis.dead_units import dead_units
from ..core.losses import imputed
from ..core.network import Network
from ..core.seeds import sample, stream
from ..data.splits import Split
from .blueprint import Blueprint, Snapshot
from .engines import Engine, engine_class, run_epoch
from .recipe import Recipe
from .starting import shown_rows, start_model, start_network

# A run's yardstick is the larger of its first loss and the column means' loss. It has diverged when its
# training loss passes the first multiple of that, or ends above the second: a sigmoid keeps any loss finite.
EXPLODED, RUINED = 1e4, 1.1
GAIN = 0.005  # early stopping's patience starts again when the tuning loss falls by this share


class Point(NamedTuple):
    """The state after an epoch; epoch 0 is the untrained network."""

    epoch: int
    train_loss: float
    val_loss: float
    tuning_loss: float  # NaN without tuning rows
    seconds: float  # so far, the initialiser's own included


@dataclass(frozen=True, eq=False)
class Result:
    recipe: Recipe
    run: int
    status: Literal["finished", "stopped", "diverged"]
    history: recarray  # with the fields of Point
    kept_epoch: int  # whose weights `network` holds
    initial: Any  # a Network, or for any architecture but dense a Snapshot
    network: Any
    dead_units: list[int]  # in each hidden layer of a Network
    initial_dead_units: list[int]
    measures: dict[str, float] = field(default_factory=dict)  # on validation rows, such as accuracy

    @property
    def kept(self) -> Point:
        return Point(*self.history[self.kept_epoch].item())

    @property
    def tuned(self) -> bool:
        """Whether tuning rows were set aside."""
        return not math.isnan(self.history.tuning_loss[0])


Watcher = Callable[[Point], bool | None]  # hears of each epoch, and returns True to stop the run


def fit(
    recipe: Recipe, split: Split, run: int = 0, watch: Watcher = lambda point: False, blueprint: Blueprint | None = None
) -> Result:
    """Train the recipe's dense autoencoder, or else the blueprint's model."""
    model = blueprint.make(run) if blueprint else None
    make_engine = engine_class(recipe, framework_of(model) if blueprint else None)
    # One thread, so that the result does not depend on the core count. The engine's libraries are loaded by now.
    with threadpool_limits(1), np.errstate(all="ignore"):
        began, fill = time.perf_counter(), split.scaler.fill
        if blueprint:
            examples = blueprint.inputs(shown_rows(recipe, split.train, fill, run))
            start_model(model, recipe.initializer, examples if len(examples) else None, recipe.seed, run)
        initial = Snapshot.of(blueprint, model) if blueprint else start_network(recipe, split.train, fill, run)
        seconds = time.perf_counter() - began
        return _train(make_engine(initial, recipe, fill), initial, recipe, split, run, watch, seconds)


def _train(
    engine: Engine, initial: Any, recipe: Recipe, split: Split, run: int, watch: Watcher, seconds: float
) -> Result:
    dense = isinstance(initial, Network)
    batches = stream(recipe.seed, "batches", run)
    probe = sample(split.train, 10_000, stream(recipe.seed, "probe", run))

    def measure(epoch: int, train_loss: float) -> Point:
        tuning_loss = math.nan if split.tuning is None else engine.loss(split.tuning)
        return Point(epoch, train_loss, engine.loss(split.validation), tuning_loss, seconds)

    history = [measure(0, engine.loss(split.train))]
    level = mean_baseline(recipe.reconstruction_loss, probe, split.scaler.fill) if dense else 0
    yardstick = max(abs(history[0].train_loss), level, 0.01)
    best, best_network, last_gain = history[0], initial, history[0]
    status: Literal["finished", "stopped", "diverged"] = "finished"
    while True:
        now = history[-1]
        stop = watch(now)
        if not (now.train_loss <= EXPLODED * yardstick and math.isfinite(now.val_loss)):
            status = "diverged"
            break
        if recipe.patience and now.tuning_loss < best.tuning_loss:
            best, best_network = now, engine.network()
            last_gain = now if now.tuning_loss < (1 - GAIN) * last_gain.tuning_loss else last_gain
        if now.epoch == recipe.epochs or now.epoch - last_gain.epoch == recipe.patience:
            break
        if stop:
            status = "stopped"
            break
        began = time.perf_counter()
        point = measure(now.epoch + 1, run_epoch(engine, recipe, split.train, batches))
        seconds += time.perf_counter() - began
        history.append(point._replace(seconds=seconds))

    kept, network = (best, best_network) if recipe.patience else (history[-1], engine.network())
    ruined = status == "finished" and not recipe.patience and engine.loss(probe) > RUINED * yardstick
    dead, dead_at_first = (
        dead_units(each, imputed(probe, split.scaler.fill)) if dense else [] for each in (network, initial)
    )
    return Result(
        recipe,
        run,
        "diverged" if ruined else status,
        np.array(history, list(Point.__annotations__.items())).view(recarray),
        kept.epoch,
        initial,
        network,
        dead,
        dead_at_first,
    )
