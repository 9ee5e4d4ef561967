"""Command-line options, made from the fields of dataclasses."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ..core.options import Option, flag, options_of
from ..data.tables.reading import Reading
from ..training.variants import Variants

if TYPE_CHECKING:
    from ..data.dataset import Dataset

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def field_options(cls: type, *, without: tuple[str, ...] = ()) -> Decorator:
    """An option for each field. Each arrives as text or None, so that a preset can tell what was given."""
    rare = options_of(Variants)  # listed last

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for found in sorted(options_of(cls).values(), key=lambda found: found.name in rare)[::-1]:
            if found.name not in without:
                bare: Any = {"is_flag": False, "flag_value": "true"} if found.kind is bool else {}
                command = click.option(flag(found.name), metavar=_metavar(found), help=found.help, **bare)(command)
        return command

    return decorate


def _metavar(found: Option) -> str:
    kinds = {int: "N", float: "X", str: "TEXT"}
    return "|".join(
        [*(list(map(found.format, found.choices)) or [kinds.get(found.kind, "N,N,...")]), *filter(None, [found.none])]
    )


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


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option("--jobs", type=click.IntRange(1), help="Worker processes. Default: all usable cores.")
    return jobs(click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, to use its workers.")(command))


def switch(name: str, help: str) -> Decorator:
    """A flag that also takes true or false, since `mlflow run` can pass no bare flag."""
    return click.option(name, type=bool, is_flag=False, flag_value=True, default=False, help=help)
