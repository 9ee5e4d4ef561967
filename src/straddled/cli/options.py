"""Command-line options, made from the fields of dataclasses."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import StraddledError
from ..core.options import Option, options_of
from ..data.tables.reading import Reading

if TYPE_CHECKING:
    from ..data.dataset import Dataset

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def field_options(cls: type, *, without: tuple[str, ...] = ()) -> Decorator:
    """An option for each field. Each arrives as text or None, so that a preset can tell what was given."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for found in reversed(options_of(cls).values()):
            if found.name not in without:
                flag = "--" + found.name.replace("_", "-")
                command = click.option(flag, metavar=_metavar(found), help=found.help)(command)
        return command

    return decorate


def _metavar(found: Option) -> str:
    kinds = {int: "N", float: "X", str: "TEXT"}
    return "|".join([*(found.choices or [kinds.get(found.kind, "N,N,...")]), *filter(None, [found.none])])


def given(cls: type, texts: dict[str, Any]) -> dict[str, Any]:
    """The values of those of a dataclass's options that were given."""
    return {name: found.parse(texts[name]) for name, found in options_of(cls).items() if texts.get(name) is not None}


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """What every command that trains takes."""
    options = [
        click.option(
            "--data", default="synthetic", help="synthetic (the default), mnist, fashion-mnist, swarm, or a file."
        ),
        click.option("--validation", metavar="FILE", help="Rows to report on; otherwise a random fifth."),
        field_options(Reading),
        click.option(
            "--preset", metavar="paper|practical", help="Default: paper for a named data set, else practical."
        ),
        click.option("--architecture", type=click.Choice(["dense"]), expose_value=False, help="The kind of network."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load_data(texts: dict[str, Any]) -> "Dataset":
    from ..data.loading import load

    data = load(texts["data"], texts["validation"], Reading(**given(Reading, texts)))
    for note in data.notes + (data.validation.notes if data.validation else ()):
        click.echo(note)
    return data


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
