"""Writing metrics, with our one use of MLflow's private parts: long curves go straight into a local store's table.

`log_batch` takes 0.14 s for the two curves of a run of 1,000 epochs, and this takes 0.02 s. The default comparison
has 90 such runs, which one process logs however many train them, so it saves 11 s.
"""

import math
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Metric

from ..io.databases import sqlite_path

MetricRow = tuple[str, float, int, int]  # key, value, timestamp and step
INSERT = "INSERT INTO metrics (key, value, timestamp, step, run_uuid, is_nan) VALUES (?, ?, ?, ?, ?, 0)"
KNOWN_VERSIONS = "3."  # of MLflow, whose table is as INSERT has it
LONG_CURVES = 100  # points
# The UI opens on the first section by the alphabet, and puts last the metrics that are in none, such as `val_loss`.
CHART_SECTION = "curves/"


def with_chart_copies(points: list[tuple[str, float, int]]) -> list[tuple[str, float, int]]:
    """The points, and enough of them again in `CHART_SECTION`: the last, and those at steps of two digits and zeros."""
    last = max((step for _, _, step in points), default=0)
    charted = [point for point in points if point[2] == last or len(str(point[2]).rstrip("0")) <= 2]
    return points + [(CHART_SECTION + key, value, step) for key, value, step in charted]


def log_metrics(client: MlflowClient, run_id: str, points: Iterable[tuple[str, float, int]]) -> None:
    """Names, values and steps, in one batch, which is many times faster than one by one."""
    now = int(time.time() * 1000)
    rows = [(key, float(value), now, int(step)) for key, value, step in points]
    if _is_file_store(client.tracking_uri):  # where `dead_units` is a file, and so cannot be a folder as well
        rows = [(key.replace("/", "."), value, timestamp, step) for key, value, timestamp, step in rows]
    left = insert_curves(client.tracking_uri, run_id, rows)
    client.log_batch(run_id, [Metric(*row) for row in left])


def insert_curves(uri: str, run_id: str, rows: list[MetricRow]) -> list[MetricRow]:
    """Write what we can directly, and return the points that MLflow must log itself.

    Those are each curve's last point, from which it notes the latest value, and what is not finite. It gets them all
    if the store is not as we know it.
    """
    database = sqlite_path(uri)
    if len(rows) < LONG_CURVES or not database or not mlflow.__version__.startswith(KNOWN_VERSIONS):
        return rows
    last = {row[0]: row for row in rows}
    plain = {row for row in rows if math.isfinite(row[1]) and row is not last[row[0]]}
    try:
        with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
            connection.executemany(INSERT, ((*row, run_id) for row in rows if row in plain))
    except sqlite3.Error:
        return rows
    return [row for row in rows if row not in plain]


def _is_file_store(uri: str) -> bool:
    scheme = urlsplit(uri).scheme
    is_path = len(scheme) <= 1 and uri != "databricks"  # one letter is a Windows drive
    return is_path or scheme == "file"
