"""`straddled predict`."""

from pathlib import Path
from typing import Any

import click

from ..core.options import parse_options
from ..io.options import ReadOptions
from ..reports.console import Console
from .options import Command, field_options, given, switch
from .tables import CHOSEN_IN_TRAINING, files_argument, input_paths, out_file_option, write_table


@click.command(cls=Command)
@click.argument("model")
@files_argument
@out_file_option
@click.option("--quantile", type=float, help="The share of held-out rows left unflagged. Default: as trained.")
@switch("--reconstruct", "Add the reconstruction.")
@field_options(ReadOptions, without=CHOSEN_IN_TRAINING)
def predict(
    model: str,
    files: tuple[str, ...],
    out: Path | None,
    quantile: float | None,
    reconstruct: bool | None,
    **options: Any,
) -> None:
    """Score each row of FILE.

    MODEL is a folder or models:/NAME@champion. FILE may be several files, a folder, a glob or - for standard input.
    """
    from ..detection.prediction import predict_file
    from ..tracking.loading import load

    paths = input_paths(files, out)
    [read_options] = parse_options(given(options), ReadOptions)
    note = Console(verbose=True).warn
    blocks = predict_file(load(model), paths, ReadOptions(**read_options), quantile, bool(reconstruct), note)
    write_table(blocks, out)
