"""`straddled ui`."""

import click

from .options import Command


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True, help="On 127.0.0.1.")
def ui(port: int) -> None:
    """Start MLflow's UI on your store, and say where the latest result is."""
    from ..tracking.browsing import become_ui, remote_ui, where_to_look

    remote = remote_ui()
    click.echo("\n".join(where_to_look(remote or f"http://127.0.0.1:{port}")))
    if not remote:
        become_ui(port)
