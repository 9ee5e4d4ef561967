"""`straddled compare`."""

from pathlib import Path
from typing import Any

import click

from ..analysis.convergence import Convergence
from ..core.options import options_of
from ..training.config import TrainingConfig
from .options import data_options, field_options, given, load_data, switch, worker_options
from .output import out_option, results_folder, with_progress


@click.command()
@data_options
@click.option(
    "--initializers", "--initializer", help="Such as straddled:gain=2,pca; paper and all are sets. Default: paper,pca."
)
@click.option("--runs", type=int, help="Runs of each, on different splits. Default: 10.")
@click.option("--learning-rate", metavar="X,X,...", help="With several, each initializer is reported at its best.")
@field_options(TrainingConfig, without=("learning_rate", "patience"))
@field_options(Convergence)
@click.option("--target-loss", type=float, help="The common loss to time. Default: the median final loss.")
@switch("--resume", "Go on with the interrupted comparison that has these options.")
@worker_options
@out_option
def compare(
    learning_rate: str | None, resume: bool, jobs: int | None, scheduler: str | None, out: Path | None, **texts: Any
) -> None:
    """Compare initializers. With no options, the paper's synthetic experiment."""
    from ..comparison.plan import Comparison

    options = given(TrainingConfig, texts) | given(Convergence, texts)
    options |= {key: texts[key] for key in ("initializers", "runs", "preset", "target_loss") if texts[key] is not None}
    rates = (
        []
        if learning_rate is None
        else list(map(options_of(TrainingConfig)["learning_rate"].parse, learning_rate.split(",")))
    )
    comparison = Comparison.plan(load_data(texts), learning_rate=rates, **options)

    from ..reports.tables import in_words
    from ..tracking.comparison import comparison_log

    with results_folder(out, comparison.data.sources) as folder, comparison_log(comparison, folder, resume) as log:
        if resume:
            click.echo(f"{len(comparison.results):,} of {len(comparison.trainings):,} runs had finished before.")
        summary = log.follow(with_progress(comparison, jobs, scheduler))
    click.echo(f"\n{in_words(summary)}\n\n{log.runs.directions}")
    if not any(entry.sound for entry in summary.entries):
        raise click.ClickException("Every run diverged. Use a lower --learning-rate.")
