"""A finished training as files, from which a comparison can take it up again. None is a pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters.slots import adapter_for
from ..data.dataset import Dataset
from ..training.blueprint import Snapshot
from ..training.loop import Result, history_of
from .tasks import Training

FORMAT = 1
RECORD = "result.json"
PLAIN = ("status", "kept_epoch", "dead_units", "initial_dead_units", "measures")


def write_result(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "initial_weights.npz", allow_pickle=False, **result.initial.arrays)
    np.savez(folder / "final_weights.npz", allow_pickle=False, **result.network.arrays)
    record = {"format": FORMAT, **{key: getattr(result, key) for key in PLAIN}, "history": result.history.tolist()}
    (folder / RECORD).write_text(json.dumps(record), encoding="utf-8")


def read_result(folder: Path, task: Training, data: Dataset) -> Result:
    """Raises one of `DAMAGE` if a file is missing or cut short."""
    record = json.loads((folder / RECORD).read_text(encoding="utf-8"))

    def network(stage: str) -> Any:
        with np.load(folder / f"{stage}_weights.npz", allow_pickle=False) as file:
            arrays = dict(file)
        if blueprint := task.blueprint(data):
            adapter_for(model := blueprint.make()).restore(model, arrays)
            return Snapshot.of(blueprint, model)
        return task.recipe.dense(len(data.columns)).with_arrays(list(arrays.values()))

    parts = {"history": history_of(record["history"]), "initial": network("initial"), "network": network("final")}
    return Result(task.recipe, task.run, **parts, **{key: record[key] for key in PLAIN})
