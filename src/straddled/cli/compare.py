"""`straddled compare`."""

from typing import Any

import click

from ..analysis.convergence import Convergence
from ..training.config import TrainingConfig
from .options import Command, data_options, field_options, given, list_option, out_option, switch, worker_options


@click.command(cls=Command)
@data_options
@list_option(
    "--initializers",
    "--initializer",
    help="Such as straddled:gain=2,pca; paper and all are sets. Default: paper,pca, or default,pca for conv and "
    "your own autoencoder.",
)
@click.option(
    "--reference", metavar="NAME", help="What p-values are taken against. Default: default, if it is compared."
)
@click.option("--runs", type=int, help="Runs of each, on different splits. Default: 10.")
@list_option("--learning-rate", metavar="X,X,...", help="With several, each initializer is reported at its best.")
@field_options(TrainingConfig, without=("learning_rate", "patience"))
@field_options(Convergence)
@click.option("--target-loss", type=float, help="The common loss to time. Default: the median final loss.")
@switch("--resume", "Go on with the interrupted comparison that has these options.")
@worker_options
@out_option
def compare(**options: Any) -> None:
    """Compare initializers. With no options, the paper's synthetic experiment."""
    from ..api.comparing import compare

    summary = compare(track=True, verbose=True, **given(options))
    if not any(entry.sound for entry in summary.entries):
        raise click.ClickException("Every run diverged. Use a lower --learning-rate.")
