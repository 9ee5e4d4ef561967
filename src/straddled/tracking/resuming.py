"""Finding an interrupted comparison in the store, and taking back the runs that it finished."""

import tempfile
import time
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run

from ..comparison.plan import Comparison
from ..core.errors import StraddledError, check_format, differences
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.earlier import earlier_readings, earlier_scale
from ..io.files import scratch_folder
from ..training.history import RunResult
from ..training.records import read_result
from ..training.tasks import TrainingTask
from .claims import claim, is_running, still_running
from .runs import SETTING, Tracker, chosen_experiment, discard, search, tagged, user
from .tags import FORMAT, FORMAT_TAG, KIND_TAG, NAME_TAG, PARENT_TAG, STATUS_TAG, USER_TAG

IDENTITY_TAG = "straddled.rows"
ANYWHERE = ("engine", "device")  # a comparison may go on with other values of these
GIVE_WAY_SECONDS = 5  # that a comparison waits for a later twin to withdraw


def identity(comparison: Comparison) -> str:
    return _identity_of(comparison.data)


def _identity_of(data: Dataset) -> str:
    validation = data.validation.digest if data.validation else None
    return f"{data.digest}, validation {validation}, labels {data.labels_digest}"


def spools(parent: str) -> list[Path]:
    """Where a comparison keeps the results that its store could not take: here, or if that is full as well, there."""
    name = f"straddled-unlogged-{parent[:12]}"
    return [Path(name), Path(tempfile.gettempdir(), name)]


def claim_interrupted(client: MlflowClient, comparison: Comparison) -> str | None:
    """Take over the user's furthest comparison with these settings and rows. Refuses if their last one has others."""
    parents = _comparisons(client)
    matching = [run for run in parents if not _differences(run, comparison)]
    candidates = [run for run in matching if run.info.status != "FINISHED"]
    for run in candidates:
        if is_running(run):
            raise still_running(run)
    if not candidates and comparison.is_built_in:  # a finished one is no use if the user's code may have changed
        candidates = matching[:1]
    if candidates:
        furthest = max(candidates, key=partial(_finished_seeds, client))
        check_format("comparison", int(furthest.data.tags[FORMAT_TAG]), FORMAT)
        claim(client, furthest)
        return str(furthest.info.run_id)
    if parents and parents[0].info.status != "FINISHED":
        options = _options_of_earlier_release(parents[0], comparison)
        remedy = f"Add {' and '.join(options)} to read the table as it did" if options else "Repeat its options"
        raise StraddledError(
            f"Your interrupted comparison differs: {_differences(parents[0], comparison)}. "
            f"{remedy}, or leave out {spelled('resume', True)} to start afresh."
        )
    return None


def give_way_to_twin(tracker: Tracker, comparison: Comparison) -> None:
    """Of two that found nothing to resume and began together, the later withdraws, if it sees the other in time."""
    client = tracker.client
    ours = _seniority(client.get_run(tracker.parent))
    deadline = time.monotonic() + GIVE_WAY_SECONDS
    while True:
        twins = [run for run in _comparisons(client) if is_running(run) and not _differences(run, comparison)]
        if not twins:
            return
        first = min(twins, key=_seniority)
        if _seniority(first) < ours or time.monotonic() > deadline:
            client.delete_tag(tracker.parent, IDENTITY_TAG)  # so that it is never taken for an interrupted one
            raise still_running(first)
        time.sleep(0.1)


def take_back(
    tracker: Tracker, comparison: Comparison, tasks: dict[str, TrainingTask]
) -> tuple[dict[str, Run], set[TrainingTask]]:
    """Give the comparison its finished results, and delete the runs that were cut short.

    `tasks` are by the names of their runs. Returns the initializers' runs by name, and the trainings that the store
    holds whole.
    """
    client = tracker.client
    groups = {}
    logged = set()
    for group in _children(client, client.get_run(tracker.parent)):
        groups[group.data.tags[NAME_TAG]] = group
        for seed in _children(client, group):
            task = tasks[seed.data.tags[NAME_TAG]]
            result = None if task in logged else _stored_result(client, seed, task, comparison)
            if result:
                comparison.results[task] = result
                logged.add(task)
            else:
                discard(client, seed.info.run_id)
    for spool in spools(tracker.parent):
        _take_spooled(spool, comparison)
    return groups, logged


def has_ended(run: Run) -> bool:
    """Its status is the last thing written. A run is FAILED either for diverging, or with its command."""
    diverged = run.info.status == "FAILED" and run.data.tags.get(STATUS_TAG) == "diverged"
    return bool(diverged or run.info.status == "FINISHED")


def _comparisons(client: MlflowClient) -> list[Run]:
    """The user's own, the latest first, that got as far as saying what they compare."""
    runs = search(client, chosen_experiment(client), tagged({USER_TAG: user(), KIND_TAG: "compare"}))
    return [run for run in runs if IDENTITY_TAG in run.data.tags]


def _differences(run: Run, comparison: Comparison) -> str:
    stored = {key.removeprefix(SETTING): text for key, text in run.data.params.items() if key.startswith(SETTING)}
    stored["data"] = run.data.tags[IDENTITY_TAG]
    now = comparison.settings | {"data": identity(comparison)}
    return differences(stored, now, ignored=ANYWHERE)


def _options_of_earlier_release(run: Run, comparison: Comparison) -> list[str]:
    """Those that choose and scale the columns as they were for this run, if the defaults have changed since."""
    scale = earlier_scale(run.data.params.get(f"{SETTING}scale", ""), comparison.settings.get("scale", ""))
    stored = run.data.tags[IDENTITY_TAG]
    if stored == identity(comparison):
        return scale
    for reading, options in earlier_readings(comparison.data):
        if _identity_of(reading) == stored:
            return options + scale
    return []


def _seniority(run: Run) -> tuple[int, str]:
    return run.info.start_time, run.info.run_id


def _finished_seeds(client: MlflowClient, parent: Run) -> int:
    seeds = [seed for group in _children(client, parent) for seed in _children(client, group)]
    return len(list(filter(has_ended, seeds)))


def _children(client: MlflowClient, parent: Run) -> list[Run]:
    runs = search(client, parent.info.experiment_id, tagged({PARENT_TAG: parent.info.run_id}))
    return [run for run in runs if NAME_TAG in run.data.tags]


def _stored_result(client: MlflowClient, seed: Run, task: TrainingTask, comparison: Comparison) -> RunResult | None:
    if not has_ended(seed):
        return None
    with scratch_folder() as folder:
        client.download_artifacts(seed.info.run_id, "", str(folder))  # a failure here is the store's
        return read_result(folder, task, comparison.data)


def _take_spooled(spool: Path, comparison: Comparison) -> None:
    for place, task in enumerate(comparison.trainings):
        if task not in comparison.results:
            result = read_result(spool / str(place), task, comparison.data)
            if result:
                comparison.results[task] = result
