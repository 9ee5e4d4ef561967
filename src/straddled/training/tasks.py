"""The units of work that an executor spreads over its workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..adapters.slots import framework_of
from ..analysis.baselines import class_shares, mean_baseline, pca_network
from ..analysis.separability import separability
from ..core.errors import StraddledError
from ..core.memory import require_memory
from ..data.dataset import Dataset
from ..data.sharing import SPLITS
from ..data.splits import Split, partition, split
from ..initializers.contracts import Initializer, needs_data
from ..initializers.registry import describe
from ..nn.losses import imputed, mean_loss
from ..nn.network import Network
from .blueprint import Blueprint, Checkpoint
from .config import TrainingConfig
from .devices import run_bytes
from .engines import engine_name
from .loop import Callback, RunResult, fit
from .starting import start_network

TRIED_ROWS = 64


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
    def classifies(self) -> bool:
        return self.config.loss == "cross_entropy"

    def blueprint(self, data: Dataset) -> Blueprint | None:
        return None if self.config.architecture == "dense" else Blueprint.of(self.config, data)

    def split(self, data: Dataset) -> Split:
        classify = self.classifies and not data.packing
        key = self.config.scale, self.config.seed, self.run, self.tuning, classify
        return SPLITS.get(data, key, lambda: split(data, *key))

    @property
    def kin(self) -> tuple:
        """Dense trainings that agree in this can train as one model."""
        shared = {key: text for key, text in self.config.texts.items() if key not in ("initializer", "learning_rate")}
        return *shared.items(), self.tuning

    def memory(self, data: Dataset) -> float:
        """Roughly, in bytes, with the scaled rows."""
        if self.config.architecture != "dense":
            return 4.0 * data.rows.size
        held = 512 if engine_name(self.config) == "native" else None  # it takes any batch in blocks
        return 4.0 * data.rows.size + run_bytes(self.config, data.shape[0], data.shape[1], held)

    def check(self, data: Dataset, starts: Sequence[Initializer] = ()) -> None:
        """Refuse now whatever would fail later, with the recipe's own start or else with any of `starts`."""
        partition(data, self.config.seed, self.run, self.tuning)
        require_memory(data.rows.nbytes + self.memory(data), "Training", "Use narrower --layers, or fewer rows.")
        if self.config.scale == "none" and self.config.bounded:
            low, high = data.value_range
            if low < -1e-6 or high > 1 + 1e-6:
                raise StraddledError(
                    f"A sigmoid output lies between 0 and 1, but {data.name} runs from {low:.4g} to {high:.4g}. "
                    "Use --scale minmax or --output linear."
                )
        if blueprint := self.blueprint(data):
            engine_name(self.config, framework_of(blueprint.make()))
            rows = self.split(data)
            for start in starts or [self.config.initializer]:  # on the CPU, as the GPU may be a cluster's
                replace(self, config=replace(self.config, initializer=start, device="cpu"))._rehearse(blueprint, rows)
        elif self.config.tied and (fitted := list(filter(needs_data, starts))):  # not every start can serve that
            rows = self.split(data)
            for start in fitted:
                start_network(replace(self.config, initializer=start), rows.train[:TRIED_ROWS], rows.fill, 0)

    def _rehearse(self, blueprint: Blueprint, rows: Split) -> None:
        """Start the model and measure it on a few rows."""
        few = replace(rows, train=rows.train[:TRIED_ROWS], validation=rows.validation[:TRIED_ROWS], tuning=None)
        start, architecture = describe(self.config.initializer), self.config.texts["architecture"]
        try:
            fit(replace(self.config, epochs=0, patience=None), few, blueprint=blueprint)
        except StraddledError as error:
            raise StraddledError(f"{start} cannot serve the architecture {architecture}. {error}") from error
        except Exception as error:  # the user's own code, and whatever its framework raises
            shape = blueprint.inputs(few.train).shape[1:]
            raise StraddledError(
                f"{architecture} failed on a batch of shape (rows, {', '.join(map(str, shape))}): "
                f"{' '.join(str(error).split())[:200]}. Its output must match its input or targets, "
                "or with --loss cross_entropy be a logit for each class."
            ) from error

    def __call__(self, data: Dataset, callback: Callback) -> RunResult:
        return self.on(data, self.split(data), callback)

    def on(self, data: Dataset, rows: Split, callback: Callback, cores: int | None = None) -> RunResult:
        return self.measure(fit(self.config, rows, self.run, callback, self.blueprint(data), cores), data, rows)

    def measure(self, result: RunResult, data: Dataset, rows: Split) -> RunResult:
        if not self.measured or result.status != "finished":
            return result
        if self.classifies:
            hits = result.network(rows.validation).argmax(axis=1) == rows.validation[:, -1]
            return replace(result, measures={"accuracy": hits.mean(), "perplexity": np.exp(result.kept.val_loss)})
        if len(data.classes) and (isinstance(result.network, Network) or result.network.has_encoder):
            stages = {"initial_separability": result.initial, "separability": result.network}
            return replace(result, measures={key: separability(net.encode, rows) for key, net in stages.items()})
        return result


def train_together(tasks: list[TrainingTask], data: Dataset, callbacks: list[Callback]) -> dict[int, RunResult]:
    """Kindred trainings as one batched model: those that memory has room for, by their places."""
    from .stacked import Member, fit_together

    @lru_cache(maxsize=1)
    def split_of(run: int) -> Split:
        return replace(tasks[0], run=run).split(data)

    results = fit_together(
        [Member(t.config, t.run, callback) for t, callback in zip(tasks, callbacks, strict=True)], split_of
    )
    for at in results if len(data.classes) else []:
        results[at] = tasks[at].measure(results[at], data, split_of(tasks[at].run))
    return results


@dataclass(frozen=True, eq=False)
class Baselines:
    """Each baseline's loss and measures, on the same split as a training."""

    beside: TrainingTask

    def __call__(self, data: Dataset, callback: Callback) -> dict[str, dict[str, float]]:
        return self.on(data, self.beside.split(data))

    def on(self, data: Dataset, rows: Split) -> dict[str, dict[str, float]]:
        if data.packing or callable(self.beside.config.loss):
            return {}
        if self.beside.classifies:
            return {"baseline:mean": class_shares(rows)}
        loss, fill = self.beside.config.reconstruction_loss, rows.fill
        # The scaler's own means are those of the whole data set where the paper scales it as a whole.
        means = np.nanmean(rows.train, axis=0, dtype=float).astype("f") if data.paper_scaler else fill
        found = {"baseline:mean": {"final_loss": mean_baseline(loss, rows.validation, means)}}
        if width := self._code_width(data, rows):
            pca = pca_network(rows, width)
            found["baseline:pca"] = {"final_loss": mean_loss(loss, pca, rows.validation, fill)}
            if self.beside.measured and len(data.classes):
                found["baseline:pca"]["separability"] = separability(pca.encode, rows)
        return found

    def _code_width(self, data: Dataset, rows: Split) -> int:
        if not (blueprint := self.beside.blueprint(data)):
            return self.beside.config.dense(data.shape[1]).code_width
        model = Checkpoint.of(blueprint, blueprint.make())
        return model.encode(imputed(rows.train[:2], rows.fill)).shape[1] if model.has_encoder else 0
