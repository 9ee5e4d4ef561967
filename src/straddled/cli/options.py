"""Command-line options, made from the fields of dataclasses. Each reaches its Python call as a keyword."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.options import Option, options_of
from ..core.spelling import flag
from ..io.options import ReadOptions
from ..training.variants import Variants

Function = Callable[..., None]
Decorator = Callable[[Function], Function]
BOOLEANS = ("true", "false", "t", "f", "yes", "no", "y", "n", "on", "off", "1", "0")  # as click reads them
PLACEHOLDERS = {int: "N", float: "X", str: "TEXT"}
SWITCH = "[true|false]"


class Command(click.Command):
    """Takes bare switches, and refuses an option given twice, of which click would silently keep the last."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        words = self._with_switches_set(words)
        _, _, given = self.make_parser(context).parse_args(list(words))
        for parameter, count in Counter(given).items():
            if count > 1 and not parameter.multiple:
                raise click.UsageError(f"{parameter.opts[0]} is given {count} times. Give it once.")
        return super().parse_args(context, words)

    def _with_switches_set(self, words: list[str]) -> list[str]:
        """Left to click, a bare switch would take whatever word follows it."""
        switches = [parameter.opts[0] for parameter in self.params if parameter.metavar == SWITCH]
        following = [*words[1:], ""]
        return [
            f"{word}=true" if word in switches and after.lower() not in BOOLEANS else word
            for word, after in zip(words, following, strict=False)
        ]


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the options that were given, so that the call's own defaults, or a preset, decide the others."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def switch(name: str, help: str) -> Decorator:
    """A flag that also takes true or false, since `mlflow run` can pass no bare flag."""
    return click.option(name, type=bool, metavar=SWITCH, help=help)


def field_options(cls: type, *, without: tuple[str, ...] = ()) -> Decorator:
    """An option for each field. Its text is parsed by the Python call."""
    fields = [field for field in options_of(cls).values() if field.name not in without]
    fields.sort(key=lambda field: field.name in options_of(Variants))  # the rare ones come last
    return _together(*map(_field_option, fields))


def _field_option(field: Option) -> Decorator:
    if field.kind is bool:
        return switch(flag(field.name), field.help)
    forms = [field.format(choice) for choice in field.choices] or [PLACEHOLDERS.get(field.kind, "N,N,...")]
    if field.none:
        forms.append(field.none)
    if field.repeatable:
        return list_option(flag(field.name), metavar="|".join(forms), help=field.help)
    return click.option(flag(field.name), metavar="|".join(forms), help=field.help)


def list_option(*names: str, **settings: Any) -> Decorator:
    """An option whose text is a list with commas, to which giving it again adds."""

    def joined(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> str | None:
        return ", ".join(texts) or None

    return click.option(*names, multiple=True, callback=joined, **settings)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


data_options = _together(
    click.option(
        "--data",
        multiple=True,
        default=["synthetic"],
        callback=lambda context, parameter, texts: texts[0] if len(texts) == 1 else list(texts),
        help="synthetic (the default), mnist, fashion-mnist or swarm; or a file, a folder, a glob or - for standard "
        "input. Give it again for more files.",
    ),
    click.option("--validation", metavar="FILE", help="Rows to report on; otherwise a random fifth."),
    field_options(ReadOptions),
    click.option("--preset", metavar="paper|practical", help="Default: paper for a named data set, else practical."),
)
worker_options = _together(
    click.option("--jobs", type=click.IntRange(1), help="Worker processes. Default: all usable cores."),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, to use its workers."),
)
out_option = click.option("--out", type=click.Path(path_type=Path), help="Also write the results to this folder.")
register_option = click.option("--register", metavar="NAME", help="Register the model under this name.")
