"""`straddled register`."""

from typing import Any

import click

from ..io.options import ABOUT_TIME, ReadOptions
from .options import Command, field_options, given


@click.command(cls=Command)
@click.option("--name", required=True, help="The registered model's name.")
@click.option("--run", "run_id", metavar="ID", help="Default: your latest comparison, study or training.")
@click.option("--validation", metavar="FILE", help="Rows on which to contest the champion.")
@field_options(ReadOptions, without=("ignore", "keep", *ABOUT_TIME))
def register(name: str, run_id: str | None, **options: Any) -> None:
    """Register a run's best model, as champion or challenger."""
    from ..api.registering import register_model

    register_model(run_id, name, verbose=True, **given(options))
