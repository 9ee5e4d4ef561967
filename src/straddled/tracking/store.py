"""Opening the store, wherever MLflow says it is."""

import logging
import os
import re
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import StraddledError
from ..io.databases import scrubbed, sqlite_path, sqlite_url, without_password
from ..io.files import create_once
from .pages import run_page

STORE_ERRORS = (MlflowException, SQLAlchemyError, sqlite3.Error, RequestException)
FAILURES = (*STORE_ERRORS, OSError)  # its artifacts may be files
LONGEST_CAUSE = 300  # characters


def local_database() -> Path | None:
    return sqlite_path(mlflow.get_tracking_uri())


def address() -> str:
    return without_password(mlflow.get_tracking_uri())


def open_store(create: bool = True) -> MlflowClient:
    _quieten_mlflow()
    _check_address()
    database = local_database()
    if database and not database.exists():
        if not create:
            raise StraddledError(
                f"There is no MLflow store at {database}. Run this where you trained, or set MLFLOW_TRACKING_URI."
            )
        create_once(database.resolve(), lambda draft: MlflowClient(sqlite_url(draft)).search_experiments())
    return MlflowClient()


def _quieten_mlflow() -> None:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it raises
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # or a server prints two lines a run
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # the default takes minutes to give up
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")


def _check_address() -> None:
    """MLflow splits every URI as a web address, and its error would quote a piece of the password."""
    try:
        parts = urlsplit(mlflow.get_tracking_uri())
        if parts.scheme in ("http", "https"):
            _ = parts.port  # which raises if a password was taken for it
    except ValueError:
        raise StraddledError(
            f"MLflow cannot read the address {address()}. If its password holds # / ? [ or ], percent-encode that, "
            "as in %23 for #."
        ) from None


@contextmanager
def store_errors() -> Iterator[None]:
    """Turns the store's errors into ours. They are not chained, since a traceback would show the store's password."""
    try:
        yield
    except STORE_ERRORS as error:
        if getattr(error, "error_code", "") in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise StraddledError(f"{_cause(error)}. Check it in the store at {address()}.") from None
        if "database is locked" in str(error):
            remedy = "End the paused command or the program that holds it"
        else:
            remedy = "Check it and its free space"
        raise StraddledError(f"{failure(error)} {remedy}, or point MLFLOW_TRACKING_URI at another.") from None


def failure(error: Exception) -> str:
    return f"The MLflow store at {address()} failed: {_cause(error)}."


def _cause(error: Exception) -> str:
    if "Max retries exceeded" in str(error):
        return "it does not answer"
    message = scrubbed(str(error), mlflow.get_tracking_uri())
    message = scrubbed(message, os.environ.get("MLFLOW_REGISTRY_URI", ""))
    own_words = re.search(r"\(\w[\w.]*Error\) (.+)", message)  # a database's, within SQLAlchemy's
    cause = own_words[1] if own_words else message.partition("\n")[0]
    return cause[:LONGEST_CAUSE].rstrip(".")


def how_to_browse(experiment_id: str, run_id: str) -> str:
    page = run_page(experiment_id, run_id)
    if address().startswith("http"):
        return f"Open {address().rstrip('/')}/{page}"
    if address().startswith("databricks"):
        return f"In your workspace, open the run {run_id} of the experiment {experiment_id}."
    database = local_database()
    uri = sqlite_url(database) if database else address()
    return f"To browse, run: mlflow ui --backend-store-uri {shell_word(uri)}\nThen open http://127.0.0.1:5000/{page}"


def shell_word(text: str) -> str:
    """Quoted for a command that the user will paste. Windows's shell knows only double quotes."""
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)
