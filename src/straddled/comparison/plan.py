"""A comparison: each initialiser, at each learning rate, on the same splits and batches."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..analysis.convergence import Convergence
from ..core.errors import StraddledError
from ..core.memory import require_memory
from ..core.options import Option, as_texts, options_of
from ..data.dataset import Dataset
from ..data.sharing import is_large
from ..initializers.registry import describe, resolve_all
from ..parallel.executor import Done, Executor, Progress
from ..parallel.placement import Placement
from ..training.config import ARCHITECTURES, TrainingConfig
from ..training.loop import RunResult
from ..training.presets import config_for, rule_for
from ..training.tasks import Baselines, TrainingTask
from .summary import InitializerRuns, Summary, summarize

DEFAULT_RUNS = 10
TARGET_LOSS = Option("target_loss", float, None, above=0, none="auto")


@dataclass
class Comparison:
    """A plan, which gathers its results as it runs."""

    data: Dataset
    tasks: dict[str, list[TrainingTask]]  # by initialiser
    rule: Convergence
    target_loss: float | None = None
    results: dict[TrainingTask, RunResult] = field(default_factory=dict)
    baselines: dict[int, dict[str, dict[str, float]]] = field(default_factory=dict)  # by run

    @classmethod
    def plan(
        cls,
        data: Dataset,
        initializers: str | Sequence[Any] | None = None,
        runs: int = DEFAULT_RUNS,
        preset: str | None = None,
        learning_rate: float | str | Sequence[float] = (),
        target_loss: float | None = None,
        **settings: Any,
    ) -> "Comparison":
        """`settings` are the fields of Recipe and of Convergence."""
        Option("runs", int, DEFAULT_RUNS, at_least=1, at_most=10_000).check(runs)
        TARGET_LOSS.check(target_loss)
        if settings.get("patience"):
            raise StraddledError("compare trains for a fixed number of epochs, so that curves line up. Drop patience.")
        rule = {name: settings.pop(name) for name in options_of(Convergence) if name in settings}
        default = "paper,pca" if settings.get("architecture", "dense") == "dense" else "paper"
        starts = resolve_all(default if initializers is None else initializers)
        config = config_for(data, starts[0], preset, **settings | {"patience": None})
        rates = _learning_rates(learning_rate) or [config.learning_rate]
        tasks = {
            describe(start): [
                TrainingTask(replace(config, initializer=start, learning_rate=rate), run, tuning=len(rates) > 1)
                for rate in rates
                for run in range(runs)
            ]
            for start in starts
        }
        tasks[describe(starts[0])][0].check(data, starts)
        if config.architecture == "dense":
            held = 8 * config.dense(data.shape[1]).weights * len(starts) * len(rates) * runs
            require_memory(held, "Keeping every run's weights", "Use fewer --runs, or narrower --layers.")
        return cls(data, tasks, rule_for(data, config, preset, **rule), target_loss)

    @property
    def trainings(self) -> list[TrainingTask]:
        return [task for tasks in self.tasks.values() for task in tasks]

    @property
    def is_built_in(self) -> bool:
        """Whether it runs no plugin and no model of the user's."""
        configs = [tasks[0].config for tasks in self.tasks.values()]
        ours = all(type(config.initializer).__module__.startswith("straddled.") for config in configs)
        return ours and configs[0].architecture in ARCHITECTURES

    @property
    def settings(self) -> dict[str, str]:
        trainings = self.trainings
        return {
            "initializers": ",".join(self.tasks),
            "runs": str(trainings[-1].run + 1),
            **{key: text for key, text in trainings[0].config.texts.items() if key != "initializer"},
            "learning_rate": ",".join(dict.fromkeys(str(task.config.learning_rate) for task in trainings)),
            **as_texts(self.rule),
        }

    def run(self, jobs: int | None = None, scheduler: str | None = None) -> Generator[Progress | Done, None, None]:
        """Train whatever has no result yet, yielding each training's progress and result."""
        trainings = self.trainings
        left = [task for task in trainings if task not in self.results]
        tasks: list[Any] = [*map(Baselines, {task.run: task for task in trainings}.values()), *left]
        if is_large(self.data):  # split by split, so that the workers share each one
            tasks.sort(key=lambda task: task.beside.run if isinstance(task, Baselines) else task.run)
        placement = Placement.of(self.data, trainings[0], len(trainings), jobs, scheduler)
        with Executor(self.data, placement) as executor:
            for task in tasks:
                executor.submit(task)
            for event in executor.events():
                if isinstance(event, Done) and isinstance(event.task, Baselines):
                    self.baselines[event.task.beside.run] = event.value
                    continue
                if isinstance(event, Done):
                    self.results[event.task] = event.value
                yield event

    def entry(self, name: str) -> InitializerRuns | None:
        """An initialiser's runs at its best learning rate, once they have all ended."""
        if any(task not in self.results for task in self.tasks[name]):
            return None
        by_rate: dict[float, list[RunResult]] = {}
        for task in self.tasks[name]:
            by_rate.setdefault(task.config.learning_rate, []).append(self.results[task])
        entries = [InitializerRuns(name, results) for results in by_rate.values()]
        return min(entries, key=lambda entry: (entry.diverged, entry.mean_at_end("tuning_loss")))

    def summary(self) -> Summary:
        entries = [entry for name in self.tasks if (entry := self.entry(name))]
        baselines = [losses for _, losses in sorted(self.baselines.items())]
        return summarize(entries, baselines, self.rule, self.target_loss)


def _learning_rates(given: float | str | Sequence[float]) -> list[float]:
    rates = given.split(",") if isinstance(given, str) else np.atleast_1d(given).tolist()
    return list(dict.fromkeys(map(options_of(TrainingConfig)["learning_rate"].parse, rates)))
