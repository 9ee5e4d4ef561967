"""`straddled explore`."""

from typing import Any

import click

from ..training.config import TrainingConfig
from .options import Command, data_options, field_options, given, out_option, worker_options


@click.command(cls=Command)
@data_options
@click.option(
    "--space",
    help="scaled, stochastic, straddling (the default), initializers, training, regularizers, or a TOML file.",
)
@click.option("--objective", help="final_loss (the default), area, time or separability; or two, as a,b.")
@click.option("--target-loss", type=float, help="The loss to time. Default: the paper's Straddled's final loss.")
@click.option("--trials", type=int, help="Trials to add to the study. Default: 60.")
@click.option("--seeds", type=int, help="Runs that a trial averages. Default: 3.")
@click.option("--runs", type=int, help="Runs in the winner's final test. Default: 5.")
@click.option("--study", metavar="NAME", help="Resumed if it exists. Default: a name made from the settings.")
@click.option(
    "--storage",
    metavar="URL",
    help="Any Optuna URL. Default: STRADDLED_STORAGE, or optuna.db beside the MLflow store.",
)
@field_options(TrainingConfig, without=("patience",))
@worker_options
@out_option
def explore(**options: Any) -> None:
    """Search for a better initializer with Optuna, and test the winner on rows that the search never saw."""
    from ..api.exploring import explore

    explore(track=True, verbose=True, **given(options))
