"""One run as a unit of work, which this process or any worker can carry out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ..analysis.separability import separability
from ..core.errors import StraddledError
from ..core.memory import require_memory
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.sharing import SPLITS
from ..data.splits import Split, partition, split
from ..initializers.contracts import Initializer
from .config import TrainingConfig
from .history import Callback, RunResult
from .loop import fit
from .trainable import Trainable, trainable

ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class TrainingTask:
    config: TrainingConfig
    run: int = 0
    tuning: bool = False  # whether rows are set aside to choose by
    measured: bool = True  # whether to add accuracy or separability, where there are classes

    @classmethod
    def of(cls, result: RunResult) -> "TrainingTask":
        return cls(result.config, result.run, result.tuned)

    @property
    def stack_key(self) -> tuple:
        """Dense runs that agree in this can train as one model."""
        own = ("initializer", "learning_rate")
        shared = [(name, text) for name, text in self.config.texts.items() if name not in own]
        return *shared, self.tuning

    def model(self, data: Dataset) -> Trainable:
        return trainable(self.config, data)

    def split(self, data: Dataset) -> Split:
        with_classes = self.config.classifies and not data.packing
        key = (self.config.scale, self.config.seed, self.run, self.tuning, with_classes)
        return SPLITS.get(data, key, partial(split, data, *key))

    def memory(self, data: Dataset) -> float:
        """Roughly, in bytes, with the scaled rows."""
        rows, columns = data.shape
        return 4.0 * rows * columns + self.model(data).run_bytes(rows)

    def check(self, data: Dataset, initializers: Sequence[Initializer] = ()) -> None:
        """Refuse now whatever would fail later, with the config's own initialiser or else with any of these."""
        partition(data, self.config.seed, self.run, self.tuning)
        remedy = f"Use narrower {spelled('layers')}, or fewer rows."
        require_memory(data.rows.nbytes + self.memory(data), "Training", remedy)
        if self.config.scale == "none" and self.config.bounded:
            _check_unit_range(data)
        self.model(data).check(initializers or [self.config.initializer], partial(self.split, data))

    def __call__(self, data: Dataset, callback: Callback) -> RunResult:
        return self.train(data, self.split(data), callback)

    def train(self, data: Dataset, split: Split, callback: Callback, cores: int | None = None) -> RunResult:
        result = fit(self.config, split, self.run, callback, self.model(data), cores)
        return self.measure(result, data, split)

    def measure(self, result: RunResult, data: Dataset, split: Split) -> RunResult:
        """The result with its accuracy, or with how well its latent space separates the classes."""
        if not self.measured or result.status != "finished":
            return result
        measures = {}
        if self.config.classifies:
            predicted = result.network(split.validation).argmax(axis=1)
            measures["accuracy"] = np.mean(predicted == split.validation[:, -1])
            measures["perplexity"] = np.exp(result.kept.val_loss)
        elif len(data.classes) and self.model(data).has_encoder:
            measures["initial_separability"] = separability(result.initial.encode, split)
            measures["separability"] = separability(result.network.encode, split)
        return replace(result, measures=measures)


def train_together(tasks: list[TrainingTask], data: Dataset, callbacks: list[Callback]) -> dict[int, RunResult]:
    """Tasks of one `stack_key` as one batched model: those that memory has room for, by their places."""
    from .stacked import Member, fit_together

    @lru_cache(maxsize=1)
    def split_of(run: int) -> Split:
        return replace(tasks[0], run=run).split(data)

    members = [Member(task.config, task.run, callback) for task, callback in zip(tasks, callbacks, strict=True)]
    results = fit_together(members, split_of)
    if not len(data.classes):
        return results
    return {at: tasks[at].measure(result, data, split_of(result.run)) for at, result in results.items()}


def _check_unit_range(data: Dataset) -> None:
    low, high = data.value_range
    if low < -ROUNDING or high > 1 + ROUNDING:
        raise StraddledError(
            f"A sigmoid output lies between 0 and 1, but {data.name} runs from {low:.4g} to {high:.4g}. "
            f"Use {spelled('scale', 'minmax')} or {spelled('output', 'linear')}."
        )
