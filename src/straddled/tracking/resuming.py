"""Finding an interrupted comparison in the store, and taking back the runs that it finished."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run

from ..comparison.plan import Comparison
from ..core.errors import StraddledError, differences
from ..core.owners import is_alive, this_process
from ..io.files import scratch_folder
from ..training.records import read_result
from ..training.tasks import TrainingTask
from .runs import (
    KIND_TAG,
    NAME_TAG,
    OWNER_TAG,
    PARENT_TAG,
    SETTING,
    STATUS_TAG,
    Tracker,
    chosen_experiment,
    search,
    user,
)

IDENTITY_TAG = "straddled.rows"
PULSE_TAG, PULSE_SECONDS = "straddled.pulse", 15  # by which another machine can tell that it still runs
ANYWHERE = ("engine", "device")  # a comparison may go on with other values of these


def identity(comparison: Comparison) -> str:
    data = comparison.data
    return f"{data.digest}, validation {data.validation and data.validation.digest}, labels {data.labels_digest}"


def spools(parent: str) -> list[Path]:
    """Where a comparison keeps the results that its store could not take: here, or if that is full as well, there."""
    name = f"straddled-unlogged-{parent[:12]}"
    return [Path(name), Path(tempfile.gettempdir(), name)]


def interrupted(client: MlflowClient, comparison: Comparison) -> str | None:
    """The user's furthest comparison with these settings and rows. Refuses if the one they mean has others."""
    mine = f'tags.mlflow.user = "{user()}" and tags.{KIND_TAG} = "compare" and tags.{IDENTITY_TAG} != ""'
    parents = search(client, chosen_experiment(client), mine)
    matching = [run for run in parents if not _differences(run, comparison)]
    unfinished = [run for run in matching if run.info.status != "FINISHED"]
    if running := next(filter(_is_running, unfinished), None):
        raise StraddledError(f"The comparison {running.info.run_id} is still running. Wait for it, or end it first.")
    # A finished one is no use if the user's own code may have changed since.
    candidates = unfinished or matching[: comparison.is_built_in]
    found = max(candidates, key=partial(_finished_seeds, client), default=None)
    if not found and parents and parents[0].info.status != "FINISHED":
        raise StraddledError(
            f"Your interrupted comparison differs: {_differences(parents[0], comparison)}. "
            "Repeat its options, or leave out --resume to start afresh."
        )
    return str(found.info.run_id) if found else None


def _finished_seeds(client: MlflowClient, parent: Run) -> int:
    return sum(has_ended(seed) for group in _children(client, parent) for seed in _children(client, group))


def _is_running(run: Run) -> bool:
    owner = json.loads(run.data.tags[OWNER_TAG])
    if run.info.status != "RUNNING" or owner == this_process():
        return False
    alive = is_alive(owner)
    return time.time() - float(run.data.tags.get(PULSE_TAG, 0)) < 4 * PULSE_SECONDS if alive is None else alive


def _differences(run: Run, comparison: Comparison) -> str:
    stored = {key.removeprefix(SETTING): text for key, text in run.data.params.items() if key.startswith(SETTING)}
    now = comparison.settings | {"data": identity(comparison)}
    return differences(stored | {"data": run.data.tags[IDENTITY_TAG]}, now, ignored=ANYWHERE)


def take_back(
    runs: Tracker, comparison: Comparison, names: dict[str, TrainingTask]
) -> tuple[dict[str, Run], set[TrainingTask]]:
    """Give the comparison its finished results, and delete the runs that were cut short.

    Returns the initialisers' runs by name, and the trainings that the store holds whole.
    """
    groups, logged = {}, set()
    for group in _children(runs.client, runs.client.get_run(runs.parent)):
        groups[group.data.tags[NAME_TAG]] = group
        for seed in _children(runs.client, group):
            task = names[seed.data.tags[NAME_TAG]]
            if has_ended(seed) and task not in logged:
                with scratch_folder() as folder:
                    runs.client.download_artifacts(seed.info.run_id, "", str(folder))  # a failure here is the store's
                    result = read_result(folder, task, comparison.data)
                if result:
                    comparison.results[task] = result
                    logged.add(task)
                    continue
            runs.discard(seed.info.run_id)
    for place, task in enumerate(comparison.trainings):
        for spool in spools(runs.parent):
            if task not in comparison.results and (result := read_result(spool / str(place), task, comparison.data)):
                comparison.results[task] = result
    return groups, logged


def has_ended(run: Run) -> bool:
    """Its status is the last thing written. A run is FAILED either for diverging, or with its command."""
    return run.info.status == "FINISHED" or (
        run.info.status == "FAILED" and run.data.tags.get(STATUS_TAG) == "diverged"
    )


def _children(client: MlflowClient, parent: Run) -> list[Run]:
    condition = f'tags.{PARENT_TAG} = "{parent.info.run_id}" and tags.{NAME_TAG} != ""'
    return search(client, parent.info.experiment_id, condition)
