"""`straddled explore`."""

import shlex
from pathlib import Path
from typing import Any

import click

from ..training.config import TrainingConfig
from .options import Command, data_options, field_options, out_option, worker_options
from .output import given, load_data, progress_bar, results_folder, with_progress


@click.command(cls=Command)
@data_options
@click.option(
    "--space",
    default="straddling",
    help="scaled, stochastic, straddling (the default), initializers, training, regularizers, or a TOML file.",
)
@click.option(
    "--objective", default="final_loss", help="final_loss (the default), area, time or separability; or two, as a,b."
)
@click.option("--target-loss", type=float, help="The loss to time. Default: the paper's Straddled's final loss.")
@click.option("--trials", type=click.IntRange(0), default=60, help="Trials to add to the study. Default: 60.")
@click.option("--seeds", type=int, default=3, help="Runs that a trial averages. Default: 3.")
@click.option("--runs", type=click.IntRange(1), default=5, help="Runs in the winner's final test. Default: 5.")
@click.option("--study", metavar="NAME", help="Resumed if it exists. Default: a name made from the settings.")
@click.option(
    "--storage",
    metavar="URL",
    envvar="STRADDLED_STORAGE",
    help="Any Optuna URL. Default: STRADDLED_STORAGE, or optuna.db beside the MLflow store.",
)
@field_options(TrainingConfig, without=("patience",))
@worker_options
@out_option
def explore(
    trials: int, runs: int, storage: str | None, jobs: int | None, scheduler: str | None, out: Path | None, **texts: Any
) -> None:
    """Search for a better start with Optuna, and test the winner on rows that the search never saw."""
    from ..reports.comparison import write_report, write_tables
    from ..reports.study import as_options, write_study
    from ..reports.tables import in_words
    from ..tracking.comparison import log_summary
    from ..tracking.models import log_result
    from ..tracking.runs import tracked
    from ..tracking.store import without_password
    from ..tracking.study import StudyLog, default_storage
    from ..tuning.plan import StudyPlan
    from ..tuning.search import TrialScheduler

    options = {key: texts[key] for key in ("space", "objective", "seeds", "study", "preset", "target_loss")}
    storage = storage or default_storage()
    plan = StudyPlan.plan(load_data(texts), storage=storage, **options, **given(TrainingConfig, texts))
    study = plan.open(storage)
    click.echo(f"The study {plan.name} has {len(study.trials)} trials, and gets {trials} more.")

    with results_folder(out, plan.data.sources) as folder, tracked("explore", f"explore {plan.name}") as tracker:
        log = StudyLog(tracker, plan, study)
        try:
            with progress_bar(trials, "trials") as bar:
                for trial, attempt in TrialScheduler(plan, study).run(trials, jobs, scheduler):
                    log.record(trial, attempt)
                    bar.update()
        finally:
            if study.trials:
                write_study(study, plan.objectives, folder)
        winner = plan.winner(study)
        click.echo(
            f"The winner: {as_options(winner, plan.base)}\nTesting it on fresh seeds and rows the search never saw."
        )
        final = plan.final(winner, runs)
        for _ in with_progress(final, jobs, scheduler):
            pass
        summary = final.summary()
        write_tables(summary, folder)
        click.echo(in_words(summary))
        write_report(summary, plan.data, plan.identity, folder)
        log_summary(tracker, tracker.parent, summary, folder)
        tracker.tag(tracker.parent, {"straddled.best": as_options(winner, plan.base)})
        if not (entry := summary.entries[0]).diverged:
            log_result(tracker, tracker.parent, entry.results[0], plan.data)
    click.echo(
        f"\nTo see the study, run: optuna-dashboard {shlex.quote(without_password(storage))}\n{tracker.directions}"
    )
