"""A comparison: each initialiser, at each learning rate, on the same splits and batches."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..analysis.convergence import Convergence
from ..core.errors import StraddledError, listing
from ..core.memory import require_memory
from ..core.options import Option, as_texts, options_of
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.sharing import is_large
from ..initializers.contracts import Initializer
from ..initializers.registry import describe, resolve, resolve_all
from ..parallel.executor import Done, Executor, Progress
from ..parallel.placement import Placement
from ..training.config import TrainingConfig
from ..training.history import RunResult
from ..training.presets import preset_for
from ..training.tasks import TrainingTask
from .baselines import BaselinesTask, Measures
from .summary import InitializerRuns, Summary, summarize

DEFAULT_RUNS = 10
RUNS = Option("runs", int, DEFAULT_RUNS, at_least=1, at_most=10_000)
TARGET_LOSS = Option("target_loss", float, None, above=0, none="auto")


@dataclass
class Comparison:
    """A plan, which gathers its results as it runs."""

    data: Dataset
    tasks: dict[str, list[TrainingTask]]  # by initialiser
    rule: Convergence
    target_loss: float | None = None
    reference: str | None = None  # None leaves the choice to `summarize`
    results: dict[TrainingTask, RunResult] = field(default_factory=dict)
    baselines: dict[int, Measures] = field(default_factory=dict)  # by run

    @classmethod
    def plan(
        cls,
        data: Dataset,
        initializers: str | Sequence[str | Initializer] | None = None,
        runs: int = DEFAULT_RUNS,
        preset: str | None = None,
        learning_rate: float | str | Sequence[float] = (),
        target_loss: float | None = None,
        reference: str | Initializer | None = None,
        **settings: Any,
    ) -> "Comparison":
        """Refuses now what would fail later. `settings` are the fields of TrainingConfig and of Convergence."""
        RUNS.check(runs)
        TARGET_LOSS.check(target_loss)
        if settings.pop("patience", None):
            raise StraddledError(
                f"compare trains for a fixed number of epochs, so that curves line up. Drop {spelled('patience')}."
            )
        rule_settings = {name: settings.pop(name) for name in options_of(Convergence) if name in settings}
        chosen = preset_for(data, preset, settings, comparing=True)
        contestants = resolve_all(chosen.contestants if initializers is None else initializers)
        config = chosen.config()
        rates = _learning_rates(learning_rate) or [config.learning_rate]
        tasks = {describe(each): _tasks(replace(config, initializer=each), rates, runs) for each in contestants}
        comparison = cls(data, tasks, chosen.rule(**rule_settings), target_loss, _reference(reference, list(tasks)))
        comparison._check(contestants)
        return comparison

    @property
    def trainings(self) -> list[TrainingTask]:
        return [task for tasks in self.tasks.values() for task in tasks]

    @property
    def is_built_in(self) -> bool:
        """Whether it runs no plugin and no model of the user's."""
        configs = [tasks[0].config for tasks in self.tasks.values()]
        ours = all(type(config.initializer).__module__.startswith("straddled.") for config in configs)
        return ours and not configs[0].is_users

    @property
    def settings(self) -> dict[str, str]:
        trainings = self.trainings
        shared = {name: text for name, text in trainings[0].config.texts.items() if name != "initializer"}
        rates = dict.fromkeys(str(task.config.learning_rate) for task in trainings)
        return {
            "initializers": ",".join(self.tasks),
            "runs": str(trainings[-1].run + 1),
            **shared,
            "learning_rate": ",".join(rates),
            **as_texts(self.rule),
        }

    def run(self, jobs: int | None = None, scheduler: str | None = None) -> Generator[Progress | Done, None, None]:
        """Train whatever has no result yet, yielding each training's progress and result."""
        trainings = self.trainings
        one_of_each_run = {task.run: task for task in trainings}
        tasks: list[Any] = [BaselinesTask(task) for task in one_of_each_run.values()]
        tasks += [task for task in trainings if task not in self.results]
        if is_large(self.data):  # split by split, so that the workers share each one
            tasks.sort(key=lambda task: task.run)
        placement = Placement.of(self.data, trainings[0], len(trainings), jobs, scheduler)
        with Executor(self.data, placement) as executor:
            for task in tasks:
                executor.submit(task)
            for event in executor.events():
                if isinstance(event, Done) and isinstance(event.task, BaselinesTask):
                    self.baselines[event.task.run] = event.value
                    continue
                if isinstance(event, Done):
                    self.results[event.task] = event.value
                yield event

    def entry(self, name: str) -> InitializerRuns | None:
        """An initialiser's runs at its best learning rate, once they have all ended."""
        if any(task not in self.results for task in self.tasks[name]):
            return None
        by_rate = defaultdict(list)
        for task in self.tasks[name]:
            by_rate[task.config.learning_rate].append(self.results[task])
        entries = [InitializerRuns(name, results) for results in by_rate.values()]
        return min(entries, key=lambda entry: (entry.diverged, entry.mean_at_end("tuning_loss")))

    def summary(self) -> Summary:
        entries = [entry for entry in map(self.entry, self.tasks) if entry]
        baselines = [self.baselines[run] for run in sorted(self.baselines)]
        return summarize(entries, baselines, self.rule, self.target_loss, self.reference)

    def _check(self, contestants: Sequence[Initializer]) -> None:
        first = self.trainings[0]
        first.check(self.data, contestants)
        held = 8 * first.model(self.data).weight_count * len(self.trainings)  # in float32, before and after
        remedy = f"Use fewer {spelled('runs')}, or narrower {spelled('layers')}."
        require_memory(held, "Keeping every run's weights", remedy)


def _reference(given: str | Initializer | None, contestants: list[str]) -> str | None:
    if given is None:
        return None
    name = describe(resolve(given))
    if name not in contestants:
        raise StraddledError(
            f"{spelled('reference')} must be one of the initializers compared: {listing(contestants, 20)}. "
            f"Choose one of those, or add {name} to {spelled('initializers')}."
        )
    return name


def _learning_rates(given: float | str | Sequence[float]) -> list[float]:
    rates = given.split(",") if isinstance(given, str) else np.atleast_1d(given).tolist()
    return list(dict.fromkeys(map(options_of(TrainingConfig)["learning_rate"].parse, rates)))


def _tasks(config: TrainingConfig, rates: list[float], runs: int) -> list[TrainingTask]:
    """With several rates, tuning rows are set aside to choose among them."""
    configs = [replace(config, learning_rate=rate) for rate in rates]
    return [TrainingTask(each, run, tuning=len(rates) > 1) for each in configs for run in range(runs)]
