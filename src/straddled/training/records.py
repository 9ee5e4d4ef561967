"""A finished run as files, from which a comparison can take it up again. None is a pickle."""

import json
from pathlib import Path

import numpy as np

from ..core.errors import DAMAGE, check_format
from ..data.dataset import Dataset
from .history import RunResult, history_of
from .tasks import TrainingTask

FORMAT = 1
RECORD, INITIAL_WEIGHTS, FINAL_WEIGHTS = "result.json", "initial_weights.npz", "final_weights.npz"
PLAIN_FIELDS = ("status", "kept_epoch", "dead_units", "initial_dead_units", "measures")


def write_result(result: RunResult, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / INITIAL_WEIGHTS, allow_pickle=False, **result.initial.arrays)
    np.savez(folder / FINAL_WEIGHTS, allow_pickle=False, **result.network.arrays)
    plain = {name: getattr(result, name) for name in PLAIN_FIELDS}
    record = {"format": FORMAT, **plain, "history": result.history.tolist()}
    (folder / RECORD).write_text(json.dumps(record), encoding="utf-8")


def read_result(folder: Path, task: TrainingTask, data: Dataset) -> RunResult | None:
    """None if a file is missing or cut short."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        initial = _arrays(folder / INITIAL_WEIGHTS)
        final = _arrays(folder / FINAL_WEIGHTS)
    except DAMAGE:
        return None
    check_format("run", record["format"], FORMAT)
    model = task.model(data)
    return RunResult(
        task.config,
        task.run,
        history=history_of(record["history"]),
        initial=model.restore(initial, task.run),
        network=model.restore(final, task.run),
        **{name: record[name] for name in PLAIN_FIELDS},
    )


def _arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)
