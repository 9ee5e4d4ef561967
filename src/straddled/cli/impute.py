"""`straddled impute`."""

from pathlib import Path
from typing import Any

import click

from ..core.options import parse_options
from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from ..reports.console import Console
from .options import Command, field_options, given
from .tables import files_argument, input_paths, out_file_option, write_table


@click.command(cls=Command)
@click.argument("model")
@files_argument
@out_file_option
@field_options(ReadOptions, without=CHOSEN_IN_TRAINING)
def impute(model: str, files: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Fill the blanks of FILE, and leave every other cell as it is.

    MODEL is a folder or models:/NAME@champion. FILE may be several files, a folder, a glob or - for standard input.
    """
    from ..detection.imputation import adds_no_formula, impute_file
    from ..tracking.loading import load

    paths = input_paths(files, out)
    [read_options] = parse_options(given(options), ReadOptions)
    loaded = load(model)
    blocks = impute_file(loaded, paths, ReadOptions(**read_options), Console(verbose=True).warn)
    write_table(blocks, out, as_written=adds_no_formula(loaded, paths))
