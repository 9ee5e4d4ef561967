"""A model on disk: model.json and arrays.npz, with no pickle."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import check_format, damage_named
from ..features.encoder import Encoder
from ..features.scaler import Scaler
from ..features.schema import Schema
from ..nn.activations import Activation
from ..nn.network import Network, narrowest
from .calibration import Calibration
from .detector import Detector
from .model import Model
from .parts import PARTS

FORMAT = 1
FIRST_PARTS = ("residuals", "inputs", "prototypes")  # those of a model that does not name its own
WITHIN_MLFLOW_MODEL = Path("data", "autoencoder")


def save(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    description = {
        "format": FORMAT,
        **model.schema.description,
        "activations": [asdict(layer.activation) for layer in model.network.layers],
        "latent_layer": model.network.architecture.encoder_depth,
        "parts": list(model.detector.parts),
        "quantile": model.quantile,
    }
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
    holders = {"scaler": model.scaler, **model.detector.parts, "calibration": model.detector.calibration}
    arrays = {f"{prefix}.{name}": array for prefix, holder in holders.items() for name, array in vars(holder).items()}
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays, **model.network.arrays)


def load(folder: Path) -> Model:
    with damage_named(folder, "straddled model", "train"):
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        check_format("model", description["format"], FORMAT)
        activations = [Activation(**each) for each in description["activations"]]
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            encoder = Encoder(Schema.from_description(description), _rebuilt(Scaler, "scaler", arrays))
            network = Network.from_arrays(arrays, activations)
            latent_layer = description.get("latent_layer") or narrowest(network.architecture.widths)
            network = replace(network, latent_layer=latent_layer)
            parts = {name: _rebuilt(PARTS[name], name, arrays) for name in description.get("parts", FIRST_PARTS)}
            detector = Detector(parts, _rebuilt(Calibration, "calibration", arrays))
        return Model(encoder, network, detector, description["quantile"])


def _rebuilt(holder: Any, prefix: str, arrays: Mapping[str, np.ndarray]) -> Any:
    """An instance of a dataclass whose fields are arrays."""
    return holder(**{field.name: arrays[f"{prefix}.{field.name}"] for field in fields(holder)})
