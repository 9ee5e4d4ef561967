"""What the commands that turn tables into a table share."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from .options import switch

files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)
out_file_option = click.option(
    "--out", type=click.Path(path_type=Path), help="A .csv, .tsv or .parquet file. Default: standard output."
)
quantile_option = click.option(
    "--quantile", type=float, help="The share of normal rows left unflagged. Default: as trained."
)
normal_option = click.option(
    "--normal", metavar="VALUE", help="The label of normal rows. Default: 0, false, normal, ok or the like."
)
track_option = switch("--track", "Log the result to MLflow.")


def input_paths(files: tuple[str, ...], out: Path | None) -> list[Path]:
    from ..io.sources import find_files

    paths = find_files(files)
    for path in paths:
        if out and out.exists() and path.exists() and out.samefile(path):
            raise click.ClickException(f"--out would overwrite the input, {path}. Choose another name.")
    return paths


def write_table(blocks: Iterator[Any], out: Path | None, as_written: bool = False) -> None:
    from ..io.writing import write_file, write_stream

    if out:
        write_file(blocks, out, as_written)
    else:
        write_stream(blocks, sys.stdout.buffer, as_written=as_written)
