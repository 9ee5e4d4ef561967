"""`straddled.compare`."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..analysis.convergence import Convergence
from ..comparison.plan import DEFAULT_RUNS, Comparison
from ..comparison.summary import Summary
from ..core.options import parse_options
from ..data.batches import as_numpy
from ..data.dataset import Dataset
from ..initializers.contracts import Initializer
from ..io.options import ReadOptions
from ..io.results import Outputs, results_folder
from ..parallel.executor import Done, Progress
from ..reports.console import Console
from ..reports.tables import in_words
from ..training.config import TrainingConfig
from .inputs import JOBS, load_data

TABLES = ("summary.csv", "summary.tex", "curves.csv", "report.html")
CURVES = ("curves.png", "curves.pdf", "curves_by_seconds.png", "curves_by_seconds.pdf")
FIGURES = (*CURVES, "images.png", "latent.png", "matrices_*.png", "matrices_*.svg", "samples_*.png")
OUTPUTS = Outputs("comparison", TABLES + FIGURES)


def compare(
    data: Any = "synthetic",
    jobs: int | None = None,
    *,
    initializers: str | Sequence[str | Initializer] | None = None,
    reference: str | Initializer | None = None,
    runs: int = DEFAULT_RUNS,
    learning_rate: float | str | Sequence[float] = (),
    validation: Any = None,
    targets: Any = None,
    preset: str | None = None,
    target_loss: float | None = None,
    scheduler: str | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    resume: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Summary:
    """Train one autoencoder from several initializers, on the same splits and batches, and rank them.

    Args:
        data: A path, the name of a data set, a DataFrame, an array or tensor of any rank, a DataLoader or a
            `tf.data` set. Your own model gets the examples in their shape, and floats unscaled.
        jobs: How many worker processes to use. None is all usable cores.
        initializers: A list, or one text with commas. `"paper"` and `"all"` stand for sets. By default
            `"paper,pca"`, or for `conv` and your own autoencoder `"default,pca"`.
        reference: The initializer against which p-values are taken. By default `default` if it is compared, or else
            `straddled`, or else the first.
        runs: How many times each initializer is trained, each time on another split.
        learning_rate: One, or several, of which each initializer is reported at its best.
        validation: Rows to report on, in any form that `data` takes. By default, a random fifth.
        targets: What your own model should predict from `data`, if it is no autoencoder. `architecture` is then
            a function that makes that model, and `loss` may be a function in its framework's convention.
        preset: `"paper"`, the default for a named data set, or `"practical"`, the default for anything else.
        target_loss: The common loss that each initializer is timed to. By default, the median final loss.
        scheduler: The address of a Dask scheduler, whose workers then train.
        out: A folder for the tables, the figures and `report.html`.
        track: Whether to log it all to MLflow.
        resume: Whether to take the runs that an interrupted call had logged. It implies `track`.
        verbose: Whether to print what the command prints.
        **options: Any other option of `straddled compare`, such as `layers=(8, 2, 8)` or `label="fault"`.
            `architecture` is a function that makes your own model; `forward` and `output` are then as for
            `initialize`, and `loss` may be a function.

    Returns:
        The summary, whose `table` has a row for each initializer, best first, and `curves` one for each epoch.

    Example:
        >>> import numpy as np
        >>> rows = np.random.default_rng(0).random((200, 6))
        >>> compare(rows, initializers=["pca", "glorot_uniform"], runs=1, epochs=2).best.name
        'pca'
    """
    console = Console(verbose)
    JOBS.check(jobs)
    read_options, settings, rule = parse_options(options, ReadOptions, TrainingConfig, Convergence)
    if targets is not None:
        data = Dataset.with_targets(as_numpy(data), as_numpy(targets))
    dataset = load_data(data, validation, read_options, console)
    comparison = Comparison.plan(
        dataset, initializers, runs, preset, learning_rate, target_loss, reference, **settings, **rule
    )
    console.echo(*comparison.trainings[0].model(dataset).notes)
    events = with_progress(comparison, jobs, scheduler, console)

    if not (track or resume or out):
        for _ in events:
            pass
        summary = comparison.summary()
        console.echo("", in_words(summary))
        return summary
    with results_folder(out, OUTPUTS, dataset.sources, console.warn) as folder:
        if track or resume:
            return _run_tracked(comparison, events, folder, resume, console)
        return _run_to_folder(comparison, events, folder, console)


def with_progress(
    comparison: Comparison, jobs: int | None, scheduler: str | None, console: Console
) -> Generator[Progress | Done, None, None]:
    """The events of running the comparison, under a progress bar."""
    epochs_left = {task: task.config.epochs for task in comparison.trainings if task not in comparison.results}
    with console.progress_bar(sum(epochs_left.values())) as bar:
        for event in comparison.run(jobs, scheduler):
            task = event.task
            left = task.config.epochs - event.points[-1].epoch if isinstance(event, Progress) else 0
            bar.update(epochs_left[task] - left)
            epochs_left[task] = left
            yield event


def _run_to_folder(
    comparison: Comparison, events: Generator[Progress | Done, None, None], folder: Path, console: Console
) -> Summary:
    from ..reports.comparison import write_comparison

    summary = write_comparison(comparison, events, folder)
    console.echo("", in_words(summary))
    return summary


def _run_tracked(
    comparison: Comparison,
    events: Generator[Progress | Done, None, None],
    folder: Path,
    resume: bool,
    console: Console,
) -> Summary:
    from ..tracking.comparison import comparison_log

    with comparison_log(comparison, folder, resume) as log:
        if resume:
            console.echo(f"{len(comparison.results):,} of {len(comparison.trainings):,} runs had finished before.")
        summary = log.follow(events)
    console.echo("", in_words(summary), "", log.directions)
    return replace(summary, run_id=log.parent)
