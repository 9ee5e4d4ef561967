"""A tree of MLflow runs, none of which is left RUNNING."""

import getpass
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Dataset as LoggedDataset
from mlflow.entities import DatasetInput, InputTag, Param, Run
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError, listing
from ..data.dataset import Dataset
from ..data.reading import grouped
from ..features.columns import numbered
from . import markdown
from .metrics import log_metrics, with_chart_copies
from .pages import introduce
from .store import FAILURES, address, how_to_browse, open_store, store_errors
from .tags import FORMAT, FORMAT_TAG, KIND_TAG, NOTE_TAG, PARENT_TAG, ROLE_TAG, USER_TAG

SETTING = "setting."  # before our parameters, because the launcher has logged the bare names in its own spelling
LONGEST_TAG = 5000  # characters, in any store
DEFAULT_EXPERIMENT = "0"
NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")  # error codes


class Tracker:
    """One command's parent run and the runs under it. Under `mlflow run` the parent is the launcher's."""

    def __init__(self, client: MlflowClient, kind: str, name: str, resumed: str | None = None) -> None:
        self.client = client
        self.kind = kind
        self.resumed = bool(resumed)
        self.experiment_id = chosen_experiment(client)
        self.open: list[str] = []
        launched = launched_run()
        if resumed:
            self.parent = resumed
            self.reopen(resumed)
            if launched:
                client.update_run(launched, name=f"resuming {resumed}")
        elif launched:
            self.parent = launched
            self.open.append(launched)
            self.tag(launched, _stamps(kind))
            client.update_run(launched, name=name)
        else:
            self.parent = self.start(None, kind, name)
        introduce(client, self.experiment_id, self.parent, name)

    @property
    def directions(self) -> str:
        return how_to_browse(self.experiment_id, self.parent)

    def start(
        self, parent: str | None, kind: str, name: str, tags: Mapping[str, str] | None = None, began: int | None = None
    ) -> str:
        """`began` is in milliseconds, and by default now."""
        tags = {**_stamps(kind), **(tags or {})}
        if parent:
            tags[PARENT_TAG] = parent
        run_id = str(self.client.create_run(self.experiment_id, began, tags, name).info.run_id)
        self.open.append(run_id)
        return run_id

    def end(self, run_id: str, status: str = "FINISHED") -> None:
        self.client.set_terminated(run_id, status)
        self.open.remove(run_id)

    def end_all(self, status: str) -> None:
        while self.open:
            self.end(self.open[-1], status)

    def reopen(self, run_id: str) -> None:
        self.client.update_run(run_id, status="RUNNING")
        self.open.append(run_id)

    def end_abandoned(self, experiment_id: str, parent: str) -> None:
        """End a killed command's parent and its children, if they are in this store."""
        for run in search(self.client, experiment_id, "attributes.status = 'RUNNING'"):
            if parent in (run.info.run_id, run.data.tags.get(PARENT_TAG)):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self.client.set_tag(run_id, key, value)

    def note(self, run_id: str, *paragraphs: str) -> None:
        """Describe a run in Markdown, unless a user has."""
        if markdown.is_ours(self.client.get_run(run_id).data.tags.get(NOTE_TAG)):
            self.tag(run_id, {NOTE_TAG: markdown.signed(*paragraphs)})

    def say(self, run_id: str, words: str) -> None:
        """Describe a run in plain words, a paragraph to a line."""
        self.note(run_id, *map(markdown.text, words.splitlines()))

    def settings(self, run_id: str, settings: Mapping[str, str]) -> None:
        self.client.log_batch(run_id, params=[Param(SETTING + key, text) for key, text in settings.items()])

    def curves(self, run_id: str, points: list[tuple[str, float, int]]) -> None:
        """Names, values and epochs."""
        log_metrics(self.client, run_id, with_chart_copies(points))

    def measures(self, run_id: str, measures: Mapping[str, Any]) -> None:
        """Single numbers. One that is undefined is left out."""
        log_metrics(self.client, run_id, [(key, value, 0) for key, value in measures.items() if pd.notna(value)])

    def files(self, run_id: str, folder: Path) -> None:
        """The folder's own files. A model in it is logged apart, as MLflow keeps models outside runs."""
        for path in sorted(folder.iterdir()):
            if path.is_file():
                self.client.log_artifact(run_id, str(path))

    def data(self, run_id: str, data: Dataset) -> None:
        """Which data a run used: its name, digest, size and the roles of its columns, and none of its values."""
        for context, part in {"training": data, "validation": data.validation}.items():
            if part:
                self.input(run_id, context, part.name, part.digest, part.source, *part.table.rows.shape)
        data = data.table
        if data.schema.columns == numbered(len(data.schema.columns)):  # an array's, which tell a reader nothing
            return
        for role, names in grouped(data.schema.kinds | dict(data.unused)).items():
            key = re.sub(r"^(an?|the) ", "", role).replace(" ", "_")
            self.tag(run_id, {ROLE_TAG + key: listing(names, 100)[:LONGEST_TAG]})

    def input(self, run_id: str, context: str, name: str, digest: str, source: str, *shape: int) -> None:
        """Of a file it logs the name alone: the digest tells files apart, and folders are private."""
        path = Path(source)
        location = json.dumps({"uri": path.name if path.is_absolute() else source})
        profile = json.dumps({"num_rows": shape[0], "num_elements": math.prod(shape)})
        logged = LoggedDataset(name, digest, "local", location, None, profile)
        self.client.log_inputs(run_id, [DatasetInput(logged, [InputTag("mlflow.data.context", context)])])


@contextmanager
def tracked(kind: str, name: str, earlier: Callable[[MlflowClient], str | None] | None = None) -> Iterator[Tracker]:
    """A parent run, which ends with the block. `earlier` may find one to go on with."""
    with store_errors():
        client = open_store()
        resumed = earlier(client) if earlier else None
        tracker = Tracker(client, kind, name, resumed)
        try:
            yield tracker
        except BaseException as error:
            with suppress(*FAILURES):  # the store may be what failed
                tracker.end_all("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        tracker.end_all("FINISHED")


def training_data(run: Run) -> LoggedDataset | None:
    used = (each for each in run.inputs.dataset_inputs if each.tags[0].value == "training")
    return next((each.dataset for each in used), None)


def discard(client: MlflowClient, run_id: str) -> None:
    client.set_terminated(run_id, "KILLED")
    client.delete_run(run_id)


def search(client: MlflowClient, experiment_id: str, condition: str) -> list[Run]:
    """Every run that matches, the latest first."""
    page = client.search_runs([experiment_id], condition)
    runs = list(page)
    while page.token:
        page = client.search_runs([experiment_id], condition, page_token=page.token)
        runs += page
    return runs


def tagged(tags: Mapping[str, str]) -> str:
    """A search's condition, in the quotes that every store takes: backticks for names, single quotes for values."""
    return " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())


def user() -> str:
    """The login name, less what a search could not quote."""
    return re.sub(r"[\"']", "", getpass.getuser())


def launched_run() -> str | None:
    """The run that `mlflow run` made for this command."""
    return os.environ.get("MLFLOW_RUN_ID")


def chosen_experiment(client: MlflowClient) -> str:
    """As MLflow's own calls choose it. `mlflow.set_experiment` leaves its choice in MLFLOW_EXPERIMENT_ID."""
    launched = launched_run()
    if launched:
        return str(client.get_run(launched).info.experiment_id)
    if os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return os.environ["MLFLOW_EXPERIMENT_ID"]
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if not name:
        return _default_experiment(client)
    found = client.get_experiment_by_name(name)
    return str(found.experiment_id if found else client.create_experiment(name))


def _default_experiment(client: MlflowClient) -> str:
    try:
        client.get_experiment(DEFAULT_EXPERIMENT)
    except MlflowException as error:
        if error.error_code not in (*NOT_FOUND, "INVALID_PARAMETER_VALUE"):
            raise
        raise StraddledError(
            f"The store at {address()} has no default experiment. Name one in MLFLOW_EXPERIMENT_NAME, which on "
            "Databricks is a path such as /Shared/straddled."
        ) from None
    return DEFAULT_EXPERIMENT


def _stamps(kind: str) -> dict[str, str]:
    return {KIND_TAG: kind, FORMAT_TAG: str(FORMAT), USER_TAG: user()}
