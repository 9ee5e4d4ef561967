"""Where a command's files and progress go."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..core.errors import StraddledError

out_option = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Also write the results here."
)


@contextmanager
def results_folder(out: Path | None) -> Iterator[Path]:
    """An empty folder for this command's files, which reach `out` even if the command then fails."""
    if out:
        out.mkdir(parents=True, exist_ok=True)
        if (out / "model").exists() and not (out / "model" / "MLmodel").exists():
            raise StraddledError(f"{out / 'model'} is not a saved model and would be replaced. Choose another --out.")
    with tempfile.TemporaryDirectory(prefix=".straddled-", dir=out) as name:
        try:
            yield Path(name)
        finally:
            for path in Path(name).iterdir() if out else ():
                if path.is_dir():
                    shutil.rmtree(Path(name).with_name(path.name), ignore_errors=True)
                path.replace(Path(name).with_name(path.name))


def progress_bar(epochs: int) -> Any:
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {n:,}/{total:,} epochs, {remaining} left"
    interval = 0.5 if sys.stderr.isatty() else 15  # a log file keeps every update
    return tqdm(total=epochs, bar_format=layout, smoothing=0.02, mininterval=interval, maxinterval=60, leave=False)
