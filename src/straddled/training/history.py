"""A run's losses epoch by epoch, and what they decide: when it ends, and which weights it keeps."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.rec import recarray  # a worker can send the class by name only once this module is loaded

from ..analysis.baselines import mean_baseline
from ..core.seeds import sample, stream
from ..data.splits import Split
from ..initializers.contracts import needs_data
from ..nn.losses import imputed
from .config import TrainingConfig
from .trainable import Trainable

# A run's yardstick is the larger of its first loss and the column means' loss. It has diverged when its
# training loss passes the first multiple of that, or ends above the second: a sigmoid keeps any loss finite.
EXPLODED, RUINED = 1e4, 1.1
GAIN = 0.005  # early stopping's patience starts again when the tuning loss falls by this share
OVERFITTED = 0.05  # the share by which the training loss must have fallen since, for that under a schedule
PROBE_ROWS = 10_000

Status = Literal["finished", "stopped", "diverged"]


class Epoch(NamedTuple):
    """The state after an epoch; epoch 0 is the untrained network."""

    epoch: int
    train_loss: float
    val_loss: float
    tuning_loss: float  # NaN without tuning rows
    seconds: float  # so far, the initialiser's own included


Callback = Callable[[Epoch], bool | None]  # hears of each epoch, and returns True to stop the run


def history_of(epochs: Iterable[Sequence[float]]) -> recarray:
    return np.array(list(map(tuple, epochs)), list(Epoch.__annotations__.items())).view(recarray)


@dataclass(frozen=True, eq=False)
class RunResult:
    config: TrainingConfig
    run: int
    status: Status
    history: recarray  # with the fields of Epoch
    kept_epoch: int  # whose weights `network` holds
    initial: Any  # the Weights before training
    network: Any
    dead_units: list[int]  # in each hidden layer
    initial_dead_units: list[int]
    measures: dict[str, float] = field(default_factory=dict)  # on validation rows, such as accuracy

    @property
    def kept(self) -> Epoch:
        return Epoch(*self.history[self.kept_epoch].item())

    @property
    def tuned(self) -> bool:
        """Whether tuning rows were set aside."""
        return not math.isnan(self.history.tuning_loss[0])


class Monitor:
    """Follows one run from its first weights, which took `seconds` to make, to its end."""

    def __init__(
        self, model: Trainable, split: Split, run: int, callback: Callback, initial: Any, seconds: float
    ) -> None:
        self.model = model
        self.config = model.config
        self.split = split
        self.run = run
        self.callback = callback
        self.initial = initial
        self.seconds = seconds
        self.kept_weights = initial
        self.history: list[Epoch] = []
        self.status: Status | None = None  # None until it ends

    def record(
        self, train: float, validation: float, tuning: float, seconds: float, weights: Callable[[], Any]
    ) -> None:
        """The losses after the next epoch, which took `seconds`. `weights` copies the model as it now is."""
        self.seconds += seconds
        now = Epoch(len(self.history), float(train), float(validation), float(tuning), self.seconds)
        self.history.append(now)
        if now.epoch == 0:
            self._begin(now)
        is_stopped = self.callback(now)

        if not (train <= EXPLODED * self.yardstick and math.isfinite(validation)):
            self.status = "diverged"
        elif self.config.patience and now.epoch > 0 and tuning < self.kept.tuning_loss:
            self._keep(now, weights())
        if now.epoch > self.last_gain.epoch and self._is_idle(now):
            self.idle_epochs += 1
        if not self.status and self._is_over(now):
            self.status = "finished"
        if not self.status and is_stopped:
            self.status = "stopped"
        if self.status and not self.config.patience:
            self._keep(now, weights())

    def result(self, loss: Callable[[np.ndarray], float]) -> RunResult:
        """`loss` measures the last weights on some rows."""
        assert self.status
        status = self.status
        probe = self._probe()
        # A fitted start may be so good that sound training ends above it, and only our losses have another yardstick.
        has_yardstick = self.model.reconstructs or not needs_data(self.config.initializer)
        if (
            status == "finished"
            and has_yardstick
            and not self.config.patience
            and loss(probe) > RUINED * self.yardstick
        ):
            status = "diverged"
        probe = imputed(probe, self.split.fill)
        return RunResult(
            self.config,
            self.run,
            status,
            history_of(self.history),
            self.kept.epoch,
            self.initial,
            self.kept_weights,
            self.model.dead_units(self.kept_weights, probe),
            self.model.dead_units(self.initial, probe),
        )

    def _begin(self, untrained: Epoch) -> None:
        self.yardstick = max(abs(untrained.train_loss), 0.01)
        if self.model.reconstructs:
            baseline = mean_baseline(self.config.reconstruction_loss, self._probe(), self.split.fill)
            self.yardstick = max(self.yardstick, baseline)
        # No regulariser has had a say in the untrained network, so any later one is better.
        self.kept = untrained._replace(tuning_loss=math.inf) if self.config.regularizers else untrained
        self.last_gain = self.kept
        self.idle_epochs = 0

    def _keep(self, now: Epoch, weights: Any) -> None:
        self.kept = now
        self.kept_weights = weights
        if now.tuning_loss < (1 - GAIN) * self.last_gain.tuning_loss:
            self.last_gain = now
            self.idle_epochs = 0

    def _is_idle(self, now: Epoch) -> bool:
        """Whether an epoch with no gain uses up patience.

        Under a schedule, the noise of large steps hides gains that come once the rate has fallen. There an epoch
        counts only as a sign of overfitting: the training loss has gained, and the tuning loss has not.
        """
        return self.config.schedule == "constant" or now.train_loss < (1 - OVERFITTED) * self.last_gain.train_loss

    def _is_over(self, now: Epoch) -> bool:
        return now.epoch == self.config.epochs or self.idle_epochs == self.config.patience

    def _probe(self) -> np.ndarray:
        return sample(self.split.train, PROBE_ROWS, stream(self.config.seed, "probe", self.run))
