"""`straddled register`."""

from pathlib import Path
from typing import Any

import click

from ..io.options import ReadOptions
from .options import Command, field_options
from .output import given


@click.command(cls=Command)
@click.option("--name", required=True, help="The registered model's name.")
@click.option("--run", "run_id", metavar="ID", help="Default: your latest comparison, study or training.")
@click.option("--validation", type=click.Path(path_type=Path), help="Rows on which to contest the champion.")
@field_options(ReadOptions, without=("ignore", "keep"))
def register(name: str, run_id: str | None, validation: Path | None, **texts: Any) -> None:
    """Register a run's best model, as champion or challenger."""
    from ..tracking import registry
    from ..tracking.store import open_store, store_errors

    read_options = ReadOptions(**given(ReadOptions, texts))
    with store_errors():
        click.echo(registry.register(open_store(create=False), name, run_id, validation, read_options))
