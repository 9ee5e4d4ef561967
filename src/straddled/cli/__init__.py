"""The command line. Each command imports its libraries when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from ..core.errors import StraddledError
from ..core.spelling import called_from
from .calibrate import calibrate
from .compare import compare
from .evaluate import evaluate
from .explore import explore
from .hashing import hashing
from .impute import impute
from .listing import list_initializers
from .predict import predict
from .register import register
from .train import train
from .ui import ui


class Commands(click.Group):
    """Turns what a user can mend into one line, with no traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with called_from("terminal"):
                return super().invoke(context)
        except StraddledError as error:
            raise click.ClickException(str(error)) from error
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error  # without the usage block
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer rows, narrower --layers or fewer --jobs.") from error
        except ModuleNotFoundError as error:  # Keras's backend, or a database's driver
            raise click.ClickException(f"This needs the package {error.name}. Install it with pip.") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error}. Check the path, its permissions and the free space.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted. Every run that had finished is kept.", err=True)
            sys.exit(130)


@click.group(
    cls=Commands,
    commands=[list_initializers, compare, train, explore, register, predict, evaluate, calibrate, impute, hashing, ui],
    # `mlflow run -P a_b=v` arrives as `--a_b v`.
    context_settings={"token_normalize_func": lambda token: token.replace("_", "-"), "max_content_width": 120},
)
@click.version_option(package_name="straddled")
@click.option(
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in this folder.",
)
def main(folder: Path | None) -> None:
    """Start, compare and ship autoencoders."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The imports alone make most of a million objects, which the collector would walk often, and again on leaving.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if folder:
        os.chdir(folder)
