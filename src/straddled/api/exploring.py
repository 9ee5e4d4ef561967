"""`straddled.explore`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial

from ..core.options import Option, parse_options
from ..io.options import ReadOptions
from ..io.results import Outputs, results_folder
from ..reports.console import Console
from ..reports.tables import in_words, shortfalls
from ..training.config import TrainingConfig
from ..tuning.importance import importances
from ..tuning.plan import StudyPlan
from ..tuning.result import StudyResult, as_options, changes
from ..tuning.search import RunningTrial, TrialScheduler
from ..tuning.storage import storage_errors
from ..tuning.trials import trials_table
from . import comparing
from .inputs import JOBS, load_data

SEARCH_FIGURES = [
    name + suffix for name in ("history", "slices", "importance", "pareto") for suffix in (".png", ".pdf")
]
OUTPUTS = Outputs("study", ("trials.csv", *SEARCH_FIGURES, *comparing.OUTPUTS.patterns))
TRIALS = Option("trials", int, 60, at_least=0)
RUNS = Option("runs", int, 5, at_least=1)


def explore(
    data: Any = "synthetic",
    *,
    study: str | None = None,
    trials: int = 60,
    space: str | PathLike = "straddling",
    objective: str | Sequence[str] = "final_loss",
    seeds: int = 3,
    runs: int = 5,
    validation: Any = None,
    preset: str | None = None,
    target_loss: float | None = None,
    storage: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    verbose: bool = False,
    **options: Any,
) -> StudyResult:
    """Search for a better initializer with Optuna, and test the winner on rows that the search never saw.

    Args:
        data: A path, the name of a data set, an array or a DataFrame.
        study: The study's name. Calling again with the same name, data and settings adds trials to it.
        trials: How many trials to add.
        space: `"scaled"`, `"stochastic"`, `"straddling"`, `"initializers"`, `"training"`, `"regularizers"`,
            or the path of a TOML file.
        objective: `"final_loss"`, `"area"`, `"time"` or `"separability"`, or a list of two.
        seeds: How many runs a trial averages.
        runs: How many runs the winner gets in its final test.
        validation: Rows for the final test, in any form that `data` takes. By default, a random fifth.
        preset: `"paper"`, the default for a named data set, or `"practical"`, the default for anything else.
        target_loss: The loss that `"time"` is timed to. By default, the final loss of the paper's Straddled.
        storage: An Optuna URL, such as `"sqlite:///studies.db"`. With `track` it defaults to STRADDLED_STORAGE, or
            else to `optuna.db` beside the MLflow store. With neither, the study is in memory and ends with Python.
        jobs: How many worker processes to use. None is all usable cores.
        scheduler: The address of a Dask scheduler, whose workers then train.
        out: A folder for the tables, the figures and `report.html`.
        track: Whether to log it all to MLflow, with the winner's model.
        verbose: Whether to print what the command prints.
        **options: Any other option of `straddled explore`, such as `epochs=200` or `label="fault"`.

    Returns:
        The result, with the `winner` as keywords for `train`, a row in `trials` for each trial, and the final test
        as `table`.

    Example:
        >>> import numpy as np
        >>> rows = np.random.default_rng(0).random((200, 6))
        >>> explore(rows, trials=2, seeds=1, runs=1, epochs=2, jobs=1).trials.initializer.tolist()
        ['straddled', 'straddled:gain=0.707']
    """
    console = Console(verbose)
    TRIALS.check(trials)
    RUNS.check(runs)
    JOBS.check(jobs)
    read_options, settings = parse_options(options, ReadOptions, TrainingConfig)
    if track:
        from ..tracking.study import tracked_storage

        storage = tracked_storage(storage)
    dataset = load_data(data, validation, read_options, console)
    plan = StudyPlan.plan(dataset, space, objective, seeds, study, preset, target_loss, storage, **settings)
    job = _Job(plan, plan.open(storage), storage, trials, runs, jobs, scheduler, console)

    if not (track or out):
        job.search()
        return job.test_winner()
    with results_folder(out, OUTPUTS, dataset.sources, console.warn) as folder:
        return job.run_tracked(folder) if track else job.run_to_folder(folder)


@dataclass(frozen=True)
class _Job:
    plan: StudyPlan
    study: optuna.Study
    storage: str | None
    trials: int
    runs: int
    jobs: int | None
    scheduler: str | None
    console: Console

    def search(self, log_trial: Callable[[FrozenTrial, RunningTrial], None] | None = None) -> None:
        with storage_errors(self.storage):
            before = len(self.study.trials)
            self.console.echo(f"The study {self.plan.name} has {before} trials, and gets {self.trials} more.")
            ended = TrialScheduler(self.plan, self.study).run(self.trials, self.jobs, self.scheduler)
            with closing(ended), self.console.progress_bar(self.trials, "trials") as bar:
                for trial, running in ended:
                    if log_trial:
                        log_trial(trial, running)
                    bar.update()

    def test_winner(self) -> StudyResult:
        with storage_errors(self.storage):
            winner = self.plan.winner(self.study)
            trials = trials_table(self.study, self.plan.objectives)
        settings = changes(winner, self.plan.base)
        self.console.echo(
            f"The winner: {as_options(settings)}", "Testing it on fresh seeds and rows the search never saw."
        )
        final = self.plan.final(winner, self.runs)
        for _ in comparing.with_progress(final, self.jobs, self.scheduler, self.console):
            pass
        objectives = self.plan.objectives
        result = StudyResult(
            self.plan.name, settings, trials, final.summary(), objectives, importances(trials, objectives[0])
        )
        self.console.echo(in_words(result.summary, result.findings + shortfalls(result.summary)))
        return result

    def run_to_folder(
        self, folder: Path, log_trial: Callable[[FrozenTrial, RunningTrial], None] | None = None
    ) -> StudyResult:
        from ..reports.study import write_study, write_trials

        try:
            self.search(log_trial)
        finally:  # an interrupted search leaves its table too
            with storage_errors(self.storage):
                write_trials(trials_table(self.study, self.plan.objectives), folder)
        result = self.test_winner()
        write_study(result, self.plan, folder)
        return result

    def run_tracked(self, folder: Path) -> StudyResult:
        from ..tracking.runs import tracked
        from ..tracking.study import StudyLog

        with tracked("explore", f"explore {self.plan.name}") as tracker:
            log = StudyLog(tracker, self.plan)
            with storage_errors(self.storage):
                log.begin(self.study)
            result = self.run_to_folder(folder, log.trial)
            log.result(result, folder)
        self.console.echo("", log.directions(str(self.storage)))
        return replace(result, run_id=log.parent)
