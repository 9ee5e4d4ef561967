"""`straddled compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..analysis.convergence import Convergence
from ..core.options import options_of
from ..training.recipe import Recipe
from .options import data_options, field_options, given, load_data
from .output import out_option, progress_bar, results_folder

if TYPE_CHECKING:
    from ..experiments.summary import Summary
    from ..tracking.comparison import ComparisonLog


@click.command()
@data_options
@click.option("--initializers", help="Such as straddled:gain=2,pca; paper and all are sets. Default: paper,pca.")
@click.option("--runs", type=int, help="Runs of each, on different splits. Default: 10.")
@click.option("--learning-rate", metavar="X,X,...", help="With several, each initializer is reported at its best.")
@field_options(Recipe, without=("learning_rate", "patience"))
@field_options(Convergence)
@click.option("--target-loss", type=float, help="The common loss to time. Default: the median final loss.")
@click.option("--jobs", type=click.IntRange(1), help="Worker processes. Default: all usable cores.")
@out_option
def compare(learning_rate: str | None, jobs: int | None, out: Path | None, **texts: Any) -> None:
    """Compare initializers. With no options, the paper's synthetic experiment."""
    from ..experiments.compare import Comparison

    options = given(Recipe, texts) | given(Convergence, texts)
    options |= {key: texts[key] for key in ("initializers", "runs", "preset", "target_loss") if texts[key] is not None}
    rates = (
        [] if learning_rate is None else list(map(options_of(Recipe)["learning_rate"].parse, learning_rate.split(",")))
    )
    comparison = Comparison.plan(load_data(texts), learning_rate=rates, **options)

    from ..tracking.comparison import ComparisonLog
    from ..tracking.runs import tracked

    with results_folder(out) as folder, tracked("compare", f"compare {comparison.data.name}") as runs:
        summary = run_comparison(ComparisonLog(runs, runs.parent, comparison, folder), jobs)
    click.echo(f"\n{runs.directions}")
    if not any(entry.sound for entry in summary.entries):
        raise click.ClickException("Every run diverged. Use a lower --learning-rate.")


def run_comparison(log: "ComparisonLog", jobs: int | None) -> "Summary":
    """Train with a progress bar, record, and print the table. What has finished is written out in any case."""
    from ..experiments.executor import Progress
    from ..reports.comparison import write_report, write_tables
    from ..reports.tables import findings, legend, readable

    comparison = log.comparison
    left = {task: task.recipe.epochs for task in comparison.trainings}
    try:
        with progress_bar(sum(left.values())) as bar:
            for event in comparison.run(jobs):
                remaining = event.task.recipe.epochs - event.points[-1].epoch if isinstance(event, Progress) else 0
                bar.update(left[event.task] - remaining)
                left[event.task] = remaining
                log.record(event)
    finally:
        if any(map(comparison.entry, comparison.tasks)):
            summary = comparison.summary()
            write_tables(summary, log.folder)
            table = readable(summary).to_string(index=False)
            click.echo("\n".join(["", table, "", *legend(summary), "", *findings(summary)]))
    write_report(summary, comparison.data, comparison.settings, log.folder)
    log.conclude(summary)
    return summary
