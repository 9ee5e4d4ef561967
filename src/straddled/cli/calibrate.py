"""`straddled calibrate`."""

from pathlib import Path
from typing import Any

import click

from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from .options import Command, field_options, given, register_option
from .tables import files_argument, normal_option, quantile_option, track_option


@click.command(cls=Command)
@click.argument("model")
@files_argument
@quantile_option
@click.option("--label", metavar="COLUMN", help="A column that marks anomalies, which are then left out.")
@normal_option
@click.option("--out", type=click.Path(path_type=Path), help="A folder for the new model/.")
@register_option
@track_option
@field_options(ReadOptions, without=CHOSEN_IN_TRAINING)
def calibrate(model: str, files: tuple[str, ...], **options: Any) -> None:
    """Set a model's threshold on the normal rows of FILE, without training.

    MODEL is a folder or models:/NAME@champion. FILE may be several files, a folder, a glob or - for standard input.
    """
    from ..api.calibrating import calibrate

    if not (options["out"] or options["register"] or options["track"]):
        raise click.UsageError("Say where the new model goes: give --out FOLDER or --register NAME.")
    calibrate(model, list(files), verbose=True, **given(options))
