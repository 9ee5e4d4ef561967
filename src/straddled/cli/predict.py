"""`straddled predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..core.options import parse_options
from ..io.options import ReadOptions
from ..reports.console import Console
from .options import Command, field_options, given, switch


@click.command(cls=Command)
@click.argument("model")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), help="A .csv, .tsv or .parquet file. Default: standard output.")
@click.option("--quantile", type=float, help="The share of held-out rows left unflagged. Default: as trained.")
@switch("--reconstruct", "Add the reconstruction.")
@field_options(ReadOptions, without=("label", "ignore", "keep", "categorical"))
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
    from ..io.sources import find_files
    from ..io.writing import write_file, write_stream
    from ..tracking.loading import load

    paths = find_files(files)
    for path in paths:
        if out and out.exists() and path.exists() and out.samefile(path):
            raise click.ClickException(f"--out would overwrite the input, {path}. Choose another name.")
    [read_options] = parse_options(given(options), ReadOptions)
    note = Console(verbose=True).warn
    blocks = predict_file(load(model), paths, ReadOptions(**read_options), quantile, bool(reconstruct), note)
    if out:
        write_file(blocks, out)
    else:
        write_stream(blocks, sys.stdout.buffer)
