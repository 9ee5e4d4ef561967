"""`straddled list`."""

import inspect
import textwrap

import click

from ..core.errors import StraddledError
from ..core.options import options_of
from ..initializers.registry import lookup, names


@click.command("list")
def list_initializers() -> None:
    """Show each initializer with its options."""
    for name in names():
        try:
            cls = lookup(name)
        except StraddledError as error:
            click.echo(f"{name}\n  {error}")
            continue
        click.secho(name, bold=True)
        description = inspect.cleandoc(cls.__doc__ or "")
        lines = [description.partition("\n")[0]]
        for option in options_of(cls).values():
            lines.append(f"{option.name}={option.format(option.default)} ({option.rule}). {option.help}")
        for line in lines:
            click.echo(textwrap.fill(line, 110, initial_indent="  ", subsequent_indent="      "))
