"""`straddled predict`."""

from pathlib import Path
from typing import Any

import click

from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from .options import Command, field_options, given, switch
from .tables import files_argument, input_paths, out_file_option, quantile_option, write_table


@click.command(cls=Command)
@click.argument("model")
@files_argument
@out_file_option
@quantile_option
@switch("--reconstruct", "Add the reconstruction.")
@click.option("--reasons", type=click.IntRange(0), metavar="N", default=0, help="Add the N columns most to blame.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Give only the N highest scores, highest first.")
@click.option("--report", type=click.Path(path_type=Path), help="Also write one .html page about all the rows.")
@click.option("--events", type=click.Path(path_type=Path), help="Also write the alarms of a log, one in each row.")
@field_options(ReadOptions, without=CHOSEN_IN_TRAINING)
def predict(
    model: str,
    files: tuple[str, ...],
    out: Path | None,
    quantile: float | None,
    reconstruct: bool | None,
    reasons: int,
    top: int | None,
    report: Path | None,
    events: Path | None,
    **options: Any,
) -> None:
    """Score each row of FILE.

    MODEL is a folder or models:/NAME@champion. FILE may be several files, a folder, a glob or - for standard input,
    whose rows are scored as they arrive.
    """
    from ..api.predicting import Prediction
    from ..detection.answers import Request
    from ..tracking.loading import load

    paths = input_paths(files, out)
    if out and events and out.resolve() == events.resolve():
        raise click.ClickException("--out and --events name the same file. Give each its own.")
    request = Request(quantile, bool(reconstruct), reasons, top)
    prediction = Prediction(load(model), paths, request, report, events, verbose=True, read_options=given(options))
    write_table(prediction.tables(), out)
