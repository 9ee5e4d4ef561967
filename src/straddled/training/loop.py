"""The one epoch loop: batch order, history, stopping and divergence, above every engine."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.rec import recarray  # a worker can send the class by name only once this module is loaded

from ..adapters.slots import framework_of
from ..analysis.baselines import mean_baseline
from ..analysis.dead_units import dead_units
from ..core.seeds import sample, stream
from ..data.splits import Split
from ..nn.losses import imputed
from ..nn.network import Network
from .blueprint import Blueprint, Checkpoint
from .config import TrainingConfig
from .devices import running_on
from .engines import engine_maker, run_epoch
from .starting import shown_rows, start_model, start_network

# A run's yardstick is the larger of its first loss and the column means' loss. It has diverged when its
# training loss passes the first multiple of that, or ends above the second: a sigmoid keeps any loss finite.
EXPLODED, RUINED = 1e4, 1.1
GAIN = 0.005  # early stopping's patience starts again when the tuning loss falls by this share


Status = Literal["finished", "stopped", "diverged"]


class Epoch(NamedTuple):
    """The state after an epoch; epoch 0 is the untrained network."""

    epoch: int
    train_loss: float
    val_loss: float
    tuning_loss: float  # NaN without tuning rows
    seconds: float  # so far, the initialiser's own included


def history_of(points: Iterable[Sequence[float]]) -> recarray:
    return np.array(list(map(tuple, points)), list(Epoch.__annotations__.items())).view(recarray)


@dataclass(frozen=True, eq=False)
class RunResult:
    config: TrainingConfig
    run: int
    status: Status
    history: recarray  # with the fields of Point
    kept_epoch: int  # whose weights `network` holds
    initial: Any  # a Network, or for any architecture but dense a Snapshot
    network: Any
    dead_units: list[int]  # in each hidden layer of a Network
    initial_dead_units: list[int]
    measures: dict[str, float] = field(default_factory=dict)  # on validation rows, such as accuracy

    @property
    def kept(self) -> Epoch:
        return Epoch(*self.history[self.kept_epoch].item())

    @property
    def tuned(self) -> bool:
        """Whether tuning rows were set aside."""
        return not math.isnan(self.history.tuning_loss[0])


Callback = Callable[[Epoch], bool | None]  # hears of each epoch, and returns True to stop the run


def fit(
    config: TrainingConfig,
    split: Split,
    run: int = 0,
    callback: Callback = lambda point: False,
    blueprint: Blueprint | None = None,
    cores: int | None = None,
) -> RunResult:
    """Train the recipe's dense autoencoder, or else the blueprint's model. A lone run may be given `cores`."""
    model = blueprint.make(run) if blueprint else None
    make_engine = engine_maker(config, framework_of(model) if blueprint else None, len(split.train), cores)
    with running_on(config.known_device):  # the engine's libraries are loaded by now, and so get its limit
        began, fill = time.perf_counter(), split.fill
        if blueprint:
            examples = blueprint.inputs(shown_rows(config, split.train, fill, run))
            start_model(model, config.initializer, examples if len(examples) else None, config.seed, run)
        initial = Checkpoint.of(blueprint, model) if blueprint else start_network(config, split.train, fill, run)
        course = Course(config, split, run, callback, initial, time.perf_counter() - began)
        engine = make_engine(initial, config, fill)
        while not course.ended:
            began, epoch = time.perf_counter(), len(course.history)
            loss = (
                run_epoch(engine, config, split.train, course.shuffling, epoch) if epoch else engine.loss(split.train)
            )
            held = engine.loss(split.validation), math.nan if split.tuning is None else engine.loss(split.tuning)
            course.record(loss, *held, time.perf_counter() - began if epoch else 0.0, engine.network)
        return course.result(engine.loss)


class Course:
    """One run's history, and the judge of when it ends and which weights it keeps."""

    def __init__(
        self, config: TrainingConfig, split: Split, run: int, callback: Callback, initial: Any, seconds: float
    ) -> None:
        self.config, self.split, self.run, self.callback, self.seconds = config, split, run, callback, seconds
        self.initial = self.network = initial
        self.shuffling = stream(config.seed, "batches", run)
        self.history: list[Epoch] = []
        self.ended: Status | None = None

    @property
    def probe(self) -> np.ndarray:
        return sample(self.split.train, 10_000, stream(self.config.seed, "probe", self.run))

    def record(
        self, train: float, validation: float, tuning: float, seconds: float, network: Callable[[], Any]
    ) -> None:
        """The losses after the next epoch, which took `seconds`."""
        config, self.seconds = self.config, self.seconds + seconds
        self.history.append(
            now := Epoch(len(self.history), float(train), float(validation), float(tuning), self.seconds)
        )
        if not now.epoch:
            dense = isinstance(self.initial, Network)
            level = mean_baseline(config.reconstruction_loss, self.probe, self.split.fill) if dense else 0
            self.yardstick = max(abs(train), level, 0.01)
            # No regulariser has had a say in the untrained network, so any later one is better.
            self.kept = self.last_gain = now._replace(tuning_loss=math.inf) if config.regularizers else now
        stop = self.callback(now)
        if not (train <= EXPLODED * self.yardstick and math.isfinite(validation)):
            self.ended = "diverged"
        elif config.patience and now.epoch and tuning < self.kept.tuning_loss:
            self.kept, self.network = now, network()
            self.last_gain = now if tuning < (1 - GAIN) * self.last_gain.tuning_loss else self.last_gain
        if now.epoch == config.epochs or now.epoch - self.last_gain.epoch == config.patience:
            self.ended = self.ended or "finished"
        self.ended = self.ended or ("stopped" if stop else None)
        if self.ended and not config.patience:
            self.kept, self.network = now, network()

    def result(self, loss: Callable[[np.ndarray], float]) -> RunResult:
        """`loss` measures the last weights on some rows."""
        assert self.ended
        probe, fill = self.probe, self.split.fill
        ruined = self.ended == "finished" and not self.config.patience and loss(probe) > RUINED * self.yardstick
        dead, dead_at_first = (
            dead_units(each, imputed(probe, fill)) if isinstance(each, Network) else []
            for each in (self.network, self.initial)
        )
        return RunResult(
            self.config,
            self.run,
            "diverged" if ruined else self.ended,
            history_of(self.history),
            self.kept.epoch,
            self.initial,
            self.network,
            dead,
            dead_at_first,
        )
