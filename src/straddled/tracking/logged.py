"""Saved models of any kind as MLflow's logged models, each with a name, metrics and a card."""

import re
import time
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric
from mlflow.models import Model as ModelFile

from . import markdown
from .cards import QUALITY, card
from .loading import folder_of
from .runs import Tracker, training_data
from .tags import BEST_TAG, MODEL_TAG, NOTE_TAG

BEST = "best - "  # begins the name of a comparison's winner, since the list of models shows no tags
LONGEST_PART = 100  # characters, of a name


def model_name(start: str, data_name: str, job: str) -> str:
    """In the characters that MLflow allows.

    >>> model_name("straddled:gain=0.5", "pump.csv", "compare")
    'straddled_gain_0_5 on pump_csv (compare)'
    """
    start, data_name = (re.sub(r"[^\w-]", "_", part)[:LONGEST_PART] for part in (start, data_name))
    return f"{start} on {data_name} ({job})"


def start_of(logged: LoggedModel) -> str:
    return str(logged.name).removeprefix(BEST).partition(" ")[0]


def log_model(tracker: Tracker, run_id: str, name: str, folder: Path, quality: Mapping[str, float]) -> str:
    """Log a saved model as the output of a run that `register` takes, and return its id."""
    client = tracker.client
    logged = client.create_logged_model(tracker.experiment_id, name, run_id, params=client.get_run(run_id).data.params)
    model_id = str(logged.model_id)
    model_file = ModelFile.load(folder)
    model_file.run_id = run_id
    model_file.model_id = model_id
    model_file.save(folder / "MLmodel")
    client.log_model_artifacts(model_id, str(folder))
    log_quality(tracker, run_id, model_id, quality)
    client.set_logged_model_tags(model_id, {NOTE_TAG: markdown.signed(*card(client, run_id, folder, logged.model_uri))})
    client.finalize_logged_model(model_id, "READY")
    _make_output(tracker, run_id, model_id)
    return model_id


def log_quality(tracker: Tracker, run_id: str, model_id: str, quality: Mapping[str, float]) -> None:
    """Metrics of a model, on its run's data set."""
    data = training_data(tracker.client.get_run(run_id))
    about = {"dataset_name": data.name, "dataset_digest": data.digest} if data else {}
    now = int(time.time() * 1000)
    defined = {key: float(value) for key, value in quality.items() if pd.notna(value)}
    metrics = [Metric(QUALITY + key, value, now, 0, model_id, **about) for key, value in defined.items()]
    tracker.client.log_batch(run_id, metrics)


def log_as_best(tracker: Tracker, model_id: str) -> str:
    """Log the winner again as the parent's model, since a model cannot be renamed. Returns the new id."""
    logged = tracker.client.get_logged_model(model_id)
    quality = {metric.key.removeprefix(QUALITY): metric.value for metric in logged.metrics or []}
    with folder_of(logged.model_uri) as folder:
        best = log_model(tracker, logged.source_run_id, BEST + logged.name.removeprefix(BEST), folder, quality)
    tracker.client.set_logged_model_tags(best, {BEST_TAG: "true"})
    _make_output(tracker, tracker.parent, best)
    return best


def _make_output(tracker: Tracker, run_id: str, model_id: str) -> None:
    tracker.client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    tracker.tag(run_id, {MODEL_TAG: model_id})
