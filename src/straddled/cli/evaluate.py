"""`straddled evaluate`."""

from typing import Any

import click

from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from .options import Command, field_options, given, out_option
from .tables import files_argument, normal_option, quantile_option, track_option


@click.command(cls=Command)
@click.argument("model")
@files_argument
@click.option("--label", metavar="COLUMN", help="The column that marks the anomalies.")
@normal_option
@quantile_option
@out_option
@track_option
@field_options(ReadOptions, without=CHOSEN_IN_TRAINING)
def evaluate(model: str, files: tuple[str, ...], **options: Any) -> None:
    """Judge a model on the labelled rows of FILE.

    MODEL is a folder or models:/NAME@champion. FILE may be several files, a folder, a glob or - for standard input.
    """
    from ..api.evaluating import evaluate

    evaluate(model, list(files), verbose=True, **given(options))
