"""`straddled train`."""

from typing import Any

import click

from ..training.config import TrainingConfig
from .options import Command, data_options, field_options, given, out_option, register_option


@click.command(cls=Command)
@data_options
@click.option("--initializer", help="Default: pca, or straddled under the paper's preset.")
@field_options(TrainingConfig)
@click.option("--quantile", type=float, help="The share of new normal rows left unflagged. Default: 0.99.")
@click.option(
    "--contamination",
    metavar="auto|SHARE",
    help="The share of the rows that are anomalies, which are then flagged; or 0 if all are normal. Default: auto.",
)
@register_option
@click.option("--jobs", type=click.IntRange(1), help="Cores for heavy steps. Default: all usable ones.")
@out_option
def train(**options: Any) -> None:
    """Train one autoencoder, and log it as a model that scores rows."""
    from ..api.training import train

    train(track=True, verbose=True, **given(options))
