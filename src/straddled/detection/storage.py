"""A model on disk: model.json and arrays.npz, with no pickle."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import check_format, damage_named
from ..features.columns import FileFormat
from ..features.scaler import Scaler
from ..nn.activations import Activation
from ..nn.network import Network
from .model import Model
from .scorer import Calibration, Ellipsoid, Prototypes

FORMAT = 1
PARTS: dict[str, Any] = {
    "scaler": Scaler,
    "residuals": Ellipsoid,
    "inputs": Ellipsoid,
    "prototypes": Prototypes,
    "calibration": Calibration,
}
WITHIN_MLFLOW_MODEL = Path("data", "autoencoder")


def save(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    description = {
        "format": FORMAT,
        "columns": model.columns,
        "activations": [asdict(layer.activation) for layer in model.network.layers],
        "quantile": model.quantile,
        "missing": list(map(str, model.form.missing)),  # as text, since JSON has no infinity
        "decimal": model.form.decimal,
        "width": model.form.width,
    }
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
    arrays = {f"{part}.{name}": array for part in PARTS for name, array in vars(getattr(model, part)).items()}
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays, **model.network.arrays)


def load(folder: Path) -> Model:
    with damage_named(folder, "straddled model", "train"):
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        check_format("model", description["format"], FORMAT)
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            network = Network.from_arrays(arrays, (Activation(**each) for each in description["activations"]))
            parts = {
                part: cls(*(arrays[f"{part}.{field.name}"] for field in fields(cls))) for part, cls in PARTS.items()
            }
        return Model(
            tuple(description["columns"]),
            network=network,
            quantile=description["quantile"],
            form=FileFormat(tuple(map(float, description["missing"])), description["decimal"], description["width"]),
            **parts,
        )
