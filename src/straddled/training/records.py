"""A finished training as files, from which a comparison can take it up again. None is a pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters.slots import adapter_for
from ..core.errors import DAMAGE, StraddledError, check_format
from ..data.dataset import Dataset
from .blueprint import Checkpoint
from .loop import RunResult, history_of
from .tasks import TrainingTask

FORMAT = 1
RECORD = "result.json"
PLAIN = ("status", "kept_epoch", "dead_units", "initial_dead_units", "measures")


def write_result(result: RunResult, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "initial_weights.npz", allow_pickle=False, **result.initial.arrays)
    np.savez(folder / "final_weights.npz", allow_pickle=False, **result.network.arrays)
    record = {"format": FORMAT, **{key: getattr(result, key) for key in PLAIN}, "history": result.history.tolist()}
    (folder / RECORD).write_text(json.dumps(record), encoding="utf-8")


def read_result(folder: Path, task: TrainingTask, data: Dataset) -> RunResult | None:
    """None if a file is missing or cut short."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        stages = {stage: _arrays(folder / f"{stage}_weights.npz") for stage in ("initial", "final")}
    except DAMAGE:
        return None
    check_format("run", record["format"], FORMAT)
    initial, final = (_network(arrays, task, data) for arrays in stages.values())
    plain = {key: record[key] for key in PLAIN}
    return RunResult(
        task.config, task.run, history=history_of(record["history"]), initial=initial, network=final, **plain
    )


def _arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _network(arrays: dict[str, np.ndarray], task: TrainingTask, data: Dataset) -> Any:
    if not (blueprint := task.blueprint(data)):
        return task.config.dense(data.shape[1]).with_arrays(list(arrays.values()))
    adapter = adapter_for(model := blueprint.make())
    if [array.shape for array in adapter.state(model).values()] != [array.shape for array in arrays.values()]:
        raise StraddledError("Your model has changed since the comparison began. Leave out --resume to start afresh.")
    adapter.restore(model, arrays)
    return Checkpoint.of(blueprint, model)
