"""Opening the store, wherever MLflow says it is."""

import logging
import math
import os
import re
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import StraddledError
from ..io.files import SQLITE, create_once

MetricRow = tuple[str, float, int, int]  # key, value, timestamp and step
INSERT_METRIC = "INSERT INTO metrics (key, value, timestamp, step, run_uuid, is_nan) VALUES (?, ?, ?, ?, ?, 0)"
LONG_CURVES = 100  # points
STORE_ERRORS = (MlflowException, SQLAlchemyError, sqlite3.Error)
FAILURES = (*STORE_ERRORS, OSError)  # its artifacts are files, or go over HTTP


def local_database(uri: str | None = None) -> Path | None:
    uri = uri or mlflow.get_tracking_uri()
    return Path(uri.removeprefix(SQLITE).partition("?")[0]).absolute() if uri.startswith(SQLITE) else None


def without_password(uri: str) -> str:
    password = urlsplit(uri).password
    return uri.replace(f":{password}@", ":***@") if password else uri


def address() -> str:
    return without_password(mlflow.get_tracking_uri())


def failure(error: Exception) -> str:
    said = re.search(r"\(\w[\w.]*Error\) (.+)", str(error))  # a database's own words, within SQLAlchemy's
    cause = (said[1] if said else str(error).partition("\n")[0]).replace(mlflow.get_tracking_uri(), address())
    cause = "it does not answer" if "Max retries exceeded" in cause else cause[:300].rstrip(".")
    return f"The MLflow store at {address()} failed: {cause}."


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except STORE_ERRORS as error:
        if getattr(error, "error_code", "") in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            cause = str(error).splitlines()[0][:300].rstrip(".")
            raise StraddledError(f"{cause}. Check it in the store at {address()}.") from error
        locked = "database is locked" in str(error)
        remedy = "End the paused command or the program that holds it" if locked else "Check it and its free space"
        raise StraddledError(f"{failure(error)} {remedy}, or point MLFLOW_TRACKING_URI at another.") from error


def open_store(create: bool = True) -> MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it raises
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # or a server prints two lines a run
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # the default takes minutes to give up
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    if (database := local_database()) and not database.exists():
        if not create:
            raise StraddledError(
                f"There is no MLflow store at {database}. Run this where you trained, or set MLFLOW_TRACKING_URI."
            )
        create_once(database.resolve(), lambda draft: MlflowClient(f"{SQLITE}{draft}").search_experiments())
    return MlflowClient()


def insert_curves(uri: str, run_id: str, rows: list[MetricRow]) -> list[MetricRow]:
    """Write long curves straight into a local store, and return the points that MLflow must log itself.

    Its own way costs more than all other tracking together. It still gets each curve's last point, from which it
    notes the latest value, and what is not finite; and it gets them all if its table is not as we know it.
    """
    if len(rows) < LONG_CURVES or not (database := local_database(uri)):
        return rows
    last = {row[0]: row for row in rows}
    plain = {row for row in rows if math.isfinite(row[1]) and row is not last[row[0]]}
    try:
        with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
            connection.executemany(INSERT_METRIC, ((*row, run_id) for row in rows if row in plain))
    except sqlite3.Error:
        return rows
    return [row for row in rows if row not in plain]


def how_to_browse(experiment_id: str, run_id: str) -> str:
    page = f"/#/experiments/{experiment_id}/runs/{run_id}?workflowType=machine_learning"
    if address().startswith("http"):
        return f"Open {address().rstrip('/')}{page}"
    uri = f"{SQLITE}{database}" if (database := local_database()) else address()
    return f"To browse, run: mlflow ui --backend-store-uri {shlex.quote(uri)}\nThen open http://127.0.0.1:5000{page}"
