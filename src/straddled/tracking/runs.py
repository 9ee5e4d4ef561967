"""A tree of MLflow runs, none of which is left RUNNING."""

import getpass
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Dataset as LoggedDataset
from mlflow.entities import DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException

from ..data.dataset import Dataset
from .store import how_to_browse, open_store, store_errors

FORMAT = "1"  # of our runs: their tags, metric names and artifacts
FORMAT_TAG, KIND_TAG, STATUS_TAG = "straddled.format", "straddled.kind", "straddled.status"
EXPERIMENT_KIND = "mlflow.experimentKind"


class Runs:
    """One command's parent run and the runs under it. Under `mlflow run` the parent is the launcher's."""

    def __init__(self, client: MlflowClient, kind: str, name: str) -> None:
        self.client = client
        self.open: list[str] = []
        if launched := os.environ.get("MLFLOW_RUN_ID"):
            self.parent, self.experiment_id = launched, client.get_run(launched).info.experiment_id
            self.open.append(launched)
            self.tag(launched, _stamps(kind))
            client.update_run(launched, name=name)
        else:
            self.experiment_id = chosen_experiment(client)
            self.parent = self.start(None, kind, name)
        # Or the UI opens it in its layout for generative AI, where runs are hard to find.
        if EXPERIMENT_KIND not in client.get_experiment(self.experiment_id).tags:
            with suppress(MlflowException):  # two first runs may both set it
                client.set_experiment_tag(self.experiment_id, EXPERIMENT_KIND, "custom_model_development")

    @property
    def directions(self) -> str:
        return how_to_browse(self.experiment_id, self.parent)

    def start(self, parent: str | None, kind: str, name: str) -> str:
        tags = _stamps(kind) | ({"mlflow.parentRunId": parent} if parent else {})
        self.open.append(self.client.create_run(self.experiment_id, tags=tags, run_name=name).info.run_id)
        return self.open[-1]

    def end(self, run_id: str, status: str = "FINISHED") -> None:
        self.client.set_terminated(run_id, status)
        self.open.remove(run_id)

    def end_abandoned(self, experiment_id: str, parent: str) -> None:
        """End a killed command's parent and its children, if they are in this store."""
        for run in self.client.search_runs([experiment_id], "attributes.status = 'RUNNING'"):
            if parent in (run.info.run_id, run.data.tags.get("mlflow.parentRunId")):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self.client.set_tag(run_id, key, value)

    def settings(self, run_id: str, settings: Mapping[str, str]) -> None:
        # Prefixed, because the launcher has logged the bare names in its own spelling.
        self.client.log_batch(run_id, params=[Param(f"setting.{key}", text) for key, text in settings.items()])

    def metrics(self, run_id: str, points: Iterable[tuple[str, float, int]]) -> None:
        """Names, values and steps, in one batch, which is many times faster than one by one."""
        now = int(time.time() * 1000)
        self.client.log_batch(run_id, [Metric(key, float(value), now, int(step)) for key, value, step in points])

    def figures(self, run_id: str, figures: Mapping[str, Any]) -> None:
        """Single numbers. One that is undefined is left out."""
        self.metrics(run_id, [(key, value, 0) for key, value in figures.items() if pd.notna(value)])

    def files(self, run_id: str, folder: Path) -> None:
        """The folder's own files. A model in it is logged apart, as MLflow keeps models outside runs."""
        for path in filter(Path.is_file, sorted(folder.iterdir())):
            self.client.log_artifact(run_id, str(path))

    def data(self, run_id: str, data: Dataset) -> None:
        """Which data a run used: its name, digest and size, and none of its values."""
        for context, part in {"training": data, "validation": data.validation}.items():
            if part:
                profile = json.dumps({"num_rows": len(part.rows), "num_elements": part.rows.size})
                logged = LoggedDataset(part.name, part.digest, "local", json.dumps({"uri": part.source}), None, profile)
                self.client.log_inputs(run_id, [DatasetInput(logged, [InputTag("mlflow.data.context", context)])])


@contextmanager
def tracked(kind: str, name: str) -> Iterator[Runs]:
    with store_errors():
        runs = Runs(open_store(), kind, name)
        status = "FAILED"
        try:
            yield runs
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            for run_id in runs.open[::-1]:
                runs.end(run_id, status)


def _stamps(kind: str) -> dict[str, str]:
    return {KIND_TAG: kind, FORMAT_TAG: FORMAT, "mlflow.user": user()}


def user() -> str:
    return re.sub(r"[\"']", "", getpass.getuser())


def chosen_experiment(client: MlflowClient) -> str:
    """As MLflow's own calls choose it."""
    if not (name := os.environ.get("MLFLOW_EXPERIMENT_NAME")):
        return os.environ.get("MLFLOW_EXPERIMENT_ID", "0")
    found = client.get_experiment_by_name(name)
    return str(found.experiment_id if found else client.create_experiment(name))
