"""Command-line options, made from the fields of dataclasses."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ..core.options import Option, options_of
from ..core.spelling import flag
from ..io.options import ReadOptions
from ..training.variants import Variants

if TYPE_CHECKING:
    from ..data.dataset import Dataset

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
BOOLEANS = ("true", "false", "t", "f", "yes", "no", "y", "n", "on", "off", "1", "0")  # as click reads them
_switches: set[str] = set()


def field_options(cls: type, *, without: tuple[str, ...] = ()) -> Decorator:
    """An option for each field. Each arrives as text or None, so that a preset can tell what was given."""
    rare = options_of(Variants)  # listed last

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for found in sorted(options_of(cls).values(), key=lambda found: found.name in rare)[::-1]:
            if found.name not in without:
                plain = click.option(flag(found.name), metavar=_metavar(found), help=found.help)
                command = (switch(flag(found.name), found.help, None, str) if found.kind is bool else plain)(command)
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
        field_options(ReadOptions),
        click.option(
            "--preset", metavar="paper|practical", help="Default: paper for a named data set, else practical."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load_data(texts: dict[str, Any]) -> "Dataset":
    from ..data.loading import load

    data = load(texts["data"], texts["validation"], ReadOptions(**given(ReadOptions, texts)))
    for note in data.notes + (data.validation.notes if data.validation else ()):
        click.echo(note)
    return data


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option("--jobs", type=click.IntRange(1), help="Worker processes. Default: all usable cores.")
    return jobs(click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, to use its workers.")(command))


def switch(name: str, help: str, default: bool | None = False, kind: type = bool) -> Decorator:
    """A flag that also takes true or false, since `mlflow run` can pass no bare flag."""
    _switches.add(name)
    return click.option(name, type=kind, default=default, metavar="[true|false]", help=help)


def with_switches_set(words: list[str]) -> list[str]:
    """Left to click, a bare switch would take whatever word follows it."""
    return [
        f"{word}=true" if word in _switches and following.lower() not in BOOLEANS else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


def _model_name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from ..tracking.registry import check_name

        check_name(name)
    return name


register_option = click.option(
    "--register", "name", metavar="NAME", callback=_model_name, help="Register the model under this name."
)
