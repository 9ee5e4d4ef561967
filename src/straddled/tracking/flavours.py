"""Models that only a framework can run, in that framework's own MLflow flavour."""

from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
from mlflow.models import infer_signature

from ..adapters.slots import adapter_for
from ..data.dataset import Dataset
from ..data.splits import Split
from ..detection.storage import FORMAT
from ..io.files import drafted
from ..training.blueprint import Checkpoint

FLAVOURS = {"torch": ("mlflow.pytorch", ["torch"]), "keras": ("mlflow.keras", ["keras", "tensorflow"])}


def save_flavour(checkpoint: Checkpoint, split: Split, data: Dataset, folder: Path) -> None:
    """With the scaling built in, so that it takes rows in their own units."""
    adapter, blueprint = adapter_for(model := checkpoint.model()), checkpoint.blueprint
    # Two rows, because one would fix the batch size. They are no rows of the user's.
    if data.packing:
        example = np.zeros_like(blueprint.inputs(split.train[:1])).repeat(2, axis=0)
    else:
        example = np.array([split.scaler.unscale(split.fill)] * 2, np.float32)
        model = adapter.in_own_units([model], split.scaler, unscale=not blueprint.packing)
    flavour, packages = FLAVOURS[checkpoint.framework]
    with drafted(folder) as draft:
        import_module(flavour).save_model(
            model,
            str(draft),
            signature=infer_signature(example, adapter.infer(model, example)),
            input_example=example,
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in ("mlflow", *packages)],
            metadata={"straddled_format": FORMAT} | ({"classes": data.classes.tolist()} if blueprint.packing else {}),
        )
