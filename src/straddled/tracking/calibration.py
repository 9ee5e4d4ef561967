"""A model with a new threshold, as a run that `register` takes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from mlflow.models import Model as ModelFile

from ..core.errors import StraddledError
from ..detection.model import Model
from ..io.files import scratch_folder
from .loading import folder_of, load
from .logged import log_model, model_name
from .models import SEEN_ROWS, USUAL_TAG
from .runs import SETTING, Tracker, tracked
from .tags import ORIGIN_TAG


def log_calibration(
    model: Model, folder: Path, measures: Mapping[str, float], data_name: str, origins: Sequence[str | PathLike]
) -> tuple[Tracker, str]:
    """Log the model, which is saved in `folder`, and return its id too. One of `origins` may be what it was made of."""
    with tracked("calibrate", f"calibrate {data_name}") as tracker:
        tracker.measures(tracker.parent, measures)
        for origin in origins:
            run = _run_of(tracker.client, origin)
            if run and has_weights_of(origin, model):
                _inherit(tracker, run)
                break
        name = model_name("calibrated", data_name, tracker.kind)
        return tracker, log_model(tracker, tracker.parent, name, folder, {"threshold": model.threshold()})


def has_weights_of(source: str | PathLike, model: Model) -> bool:
    """False too if `source` is no dense model."""
    try:
        theirs = load(source).network.arrays
    except StraddledError:
        return False
    ours = model.network.arrays
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)


def _run_of(client: MlflowClient, source: str | PathLike) -> Run | None:
    """The run that made a saved model, if the model is there and this store has that run."""
    with suppress(StraddledError, MlflowException), folder_of(source) as folder:
        run_id = ModelFile.load(folder).run_id
        return client.get_run(run_id) if run_id else None
    return None


def _inherit(tracker: Tracker, run: Run) -> None:
    """What `register` needs of the training, to judge the model against another."""
    if not any(file.path == SEEN_ROWS for file in tracker.client.list_artifacts(run.info.run_id)):
        return
    params = run.data.params
    tracker.settings(
        tracker.parent, {key.removeprefix(SETTING): params[key] for key in params if key.startswith(SETTING)}
    )
    inherited = {key: text for key, text in run.data.tags.items() if key in (USUAL_TAG, ORIGIN_TAG)}
    tracker.tag(tracker.parent, {ORIGIN_TAG: run.info.run_id} | inherited)
    with scratch_folder() as scratch:
        tracker.client.download_artifacts(run.info.run_id, SEEN_ROWS, str(scratch))
        tracker.files(tracker.parent, scratch)
