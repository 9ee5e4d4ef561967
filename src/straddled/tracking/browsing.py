"""MLflow's UI on the store that the other commands use."""

import os
import sys
from typing import NoReturn

import mlflow

from .pages import introduce, results_page, run_page
from .runs import tagged
from .store import address, open_store, store_errors
from .tags import KIND_TAG

JOBS = ("compare", "train", "explore", "calibrate", "evaluate", "hash", "retrieval")


def remote_ui() -> str | None:
    """The address of the store's own UI, if it is on a server."""
    return address().rstrip("/") if address().startswith("http") else None


def where_to_look(ui: str) -> list[str]:
    """The addresses of the latest result, and of all the results beside it."""
    with store_errors():
        client = open_store()
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        runs = [
            run for kind in JOBS for run in client.search_runs(experiments, tagged({KIND_TAG: kind}), max_results=1)
        ]
        if not runs:
            return [f"The store at {address()} has no results yet. Its UI is at {ui}"]
        latest = max(runs, key=lambda run: run.info.start_time).info
        introduce(
            client, latest.experiment_id, latest.run_id, latest.run_name
        )  # which a store of an earlier release lacks
    return [
        f"The latest result, {latest.run_name}:",
        f"  {ui}/{run_page(latest.experiment_id, latest.run_id)}",
        "All results:",
        f"  {ui}/{results_page(latest.experiment_id)}",
    ]


def become_ui(port: int) -> NoReturn:
    """Replace this process with the UI's. With one worker and no job runner, that needs a sixth of the memory."""
    # In the environment, since other users can read a password among the arguments.
    settings = {"MLFLOW_BACKEND_STORE_URI": mlflow.get_tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "ui", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, command, os.environ | settings)
