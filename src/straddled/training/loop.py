"""The one epoch loop, above every engine, for one run or for a stack of them."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Protocol

from ..core.seeds import stream
from ..data.splits import Split
from .config import TrainingConfig
from .dense import DenseModel
from .devices import running_on
from .engines import Engine, run_epoch
from .history import Callback, Monitor, RunResult
from .trainable import Trainable

Part = Literal["train", "validation", "tuning"]


class Group(Protocol):
    """Runs that take their epochs together. Each answer has an entry for each run."""

    def train(self, epoch: int) -> Sequence[float]:
        """Take the epoch, and give its training losses."""

    def losses(self, part: Part) -> Sequence[float]:
        """NaN where the split has no such rows."""

    def weights(self, member: int) -> Any: ...


def fit(
    config: TrainingConfig,
    split: Split,
    run: int = 0,
    callback: Callback = lambda epoch: False,
    model: Trainable | None = None,
    cores: int | None = None,
) -> RunResult:
    """Train one run of the model, which by default is the config's dense one. A lone run may be given `cores`."""
    model = model or DenseModel(config, split.train.shape[1])
    model.warm_up(split)  # which also loads the engine's libraries, so that they get the limit on threads
    with running_on(config.known_device), model.random_state(run):
        monitor = begin(model, split, run, callback)
        engine = model.engine(monitor.initial, split, cores)
        run_epochs(_Single(engine, config, split, run), [monitor])
        return monitor.result(engine.loss)


def begin(model: Trainable, split: Split, run: int, callback: Callback) -> Monitor:
    """Initialise a run, on its own clock."""
    began = time.perf_counter()
    initial = model.initialize(split, run)
    return Monitor(model, split, run, callback, initial, time.perf_counter() - began)


def run_epochs(group: Group, monitors: Sequence[Monitor]) -> None:
    """Until every run has ended. Each counts an equal share of the seconds. Epoch 0 only measures, and costs none."""
    epoch = 0
    while not all(monitor.status for monitor in monitors):
        began = time.perf_counter()
        train = group.train(epoch) if epoch > 0 else group.losses("train")
        validation = group.losses("validation")
        tuning = group.losses("tuning")
        seconds = (time.perf_counter() - began) / len(monitors) if epoch > 0 else 0.0
        for at, monitor in enumerate(monitors):
            if not monitor.status:
                monitor.record(train[at], validation[at], tuning[at], seconds, partial(group.weights, at))
        epoch += 1


class _Single:
    """A group of one run."""

    def __init__(self, engine: Engine, config: TrainingConfig, split: Split, run: int) -> None:
        self.engine = engine
        self.config = config
        self.split = split
        self.shuffling = stream(config.seed, "batches", run)

    def train(self, epoch: int) -> list[float]:
        return [run_epoch(self.engine, self.config, self.split.train, self.shuffling, epoch)]

    def losses(self, part: Part) -> list[float]:
        rows = getattr(self.split, part)
        return [math.nan if rows is None else self.engine.loss(rows)]

    def weights(self, member: int) -> Any:
        return self.engine.weights()
