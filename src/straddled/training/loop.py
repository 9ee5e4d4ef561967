"""The one epoch loop: batch order, history, stopping and divergence, above every engine."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..analysis.baselines import mean_baseline
from ..analysis.dead_units import dead_units
from ..core.losses import imputed
from ..core.network import Network
from ..core.seeds import sample, stream
from ..data.splits import Split
from ..initializers.contracts import build_network, needs_data
from .engines import Engine, engine_class
from .recipe import Recipe

START_CELLS = 50_000_000  # the most values that a data-driven start is shown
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
    history: np.recarray  # with the fields of Point
    kept_epoch: int  # whose weights `network` holds
    initial: Network
    network: Network
    dead_units: list[int]  # in each hidden layer of `network`
    initial_dead_units: list[int]

    @property
    def kept(self) -> Point:
        return Point(*self.history[self.kept_epoch].item())

    @property
    def tuned(self) -> bool:
        """Whether tuning rows were set aside."""
        return not math.isnan(self.history.tuning_loss[0])


Watcher = Callable[[Point], bool | None]  # hears of each epoch, and returns True to stop the run


def fit(recipe: Recipe, split: Split, run: int = 0, watch: Watcher = lambda point: False) -> Result:
    """Train one network. BLAS gets one thread, so that the result does not depend on the core count."""
    engine_class(recipe)  # loads the engine's libraries, which the limit must reach
    with threadpool_limits(1), np.errstate(all="ignore"):
        return _fit(recipe, split, run, watch)


def train_briefly(
    recipe: Recipe, rows: np.ndarray, fill: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    """With its first four arguments bound, the trainer that a scheme is handed."""
    engine = engine_class(recipe)(network, recipe, fill)
    for _ in range(epochs):
        _epoch(engine, recipe, rows, rng)
    return engine.network()


def _epoch(engine: Engine, recipe: Recipe, rows: np.ndarray, rng: np.random.Generator) -> float:
    size = min(recipe.batch_size or len(rows), len(rows))
    return engine.epoch(rows, rng.permutation(len(rows)) if size < len(rows) else np.arange(size), size)


def _start(recipe: Recipe, split: Split, run: int) -> Network:
    columns, fill, rng = split.train.shape[1], split.scaler.fill, stream(recipe.seed, "start", run)
    shown = START_CELLS // columns if needs_data(recipe.initializer) else 0
    return build_network(
        recipe.initializer,
        recipe.architecture(columns),
        imputed(sample(split.train, shown, rng), fill),
        stream(recipe.seed, "weights", run),
        lambda network, epochs: train_briefly(recipe, split.train, fill, rng, network, epochs),
    )


def _fit(recipe: Recipe, split: Split, run: int, watch: Watcher) -> Result:
    began = time.perf_counter()
    initial = _start(recipe, split, run)
    seconds = time.perf_counter() - began
    engine = engine_class(recipe)(initial, recipe, split.scaler.fill)
    batches = stream(recipe.seed, "batches", run)
    probe = sample(split.train, 10_000, stream(recipe.seed, "probe", run))

    def measure(epoch: int, train_loss: float) -> Point:
        tuning_loss = math.nan if split.tuning is None else engine.loss(split.tuning)
        return Point(epoch, train_loss, engine.loss(split.validation), tuning_loss, seconds)

    history = [measure(0, engine.loss(split.train))]
    yardstick = max(history[0].train_loss, mean_baseline(recipe.loss, probe, split.scaler.fill), 0.01)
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
        point = measure(now.epoch + 1, _epoch(engine, recipe, split.train, batches))
        seconds += time.perf_counter() - began
        history.append(point._replace(seconds=seconds))

    kept, network = (best, best_network) if recipe.patience else (history[-1], engine.network())
    ruined = status == "finished" and not recipe.patience and engine.loss(probe) > RUINED * yardstick
    probe = imputed(probe, split.scaler.fill)
    return Result(
        recipe,
        run,
        "diverged" if ruined else status,
        np.array(history, list(Point.__annotations__.items())).view(np.recarray),
        kept.epoch,
        initial,
        network,
        dead_units(network, probe),
        dead_units(initial, probe),
    )
