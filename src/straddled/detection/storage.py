"""A model on disk: model.json and arrays.npz, with no pickle."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import check_format, damage_named
from ..features.encoder import Encoder
from ..features.scaler import Scaler
from ..features.schema import Schema
from ..features.tails import Bends, no_indices
from ..nn.activations import Activation
from ..nn.network import Network, narrowest
from .calibration import Calibration
from .detector import Detector
from .drift import Baseline
from .imputer import Imputer
from .model import Model
from .parts import PARTS
from .parts.first import FIRST_PARTS
from .series.detector import SeriesDetector
from .series.model import SeriesModel
from .threshold import NormalScores

FORMAT = 2
WITHIN_MLFLOW_MODEL = Path("data", "autoencoder")


def save(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    description = {
        "format": FORMAT,
        **model.schema.description,
        "activations": [asdict(layer.activation) for layer in model.network.layers],
        "latent_layer": model.network.architecture.encoder_depth,
        "quantile": model.quantile,
        "has_imputer": bool(model.imputer),
    }
    holders: dict[str, Any] = {"scaler": model.scaler}
    if isinstance(model, SeriesModel):
        holders["series"] = model.detector
    else:
        description |= {"parts": list(model.detector.parts), "fewest_values": model.detector.fewest_values}
        holders |= {**model.detector.parts, "calibration": model.detector.calibration}
    (folder / "model.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
    arrays: dict[str, Any] = _arrays_of(model.imputer, "imputer") if model.imputer else {}
    arrays |= _arrays_of(model.baseline, "baseline")
    for prefix, holder in holders.items():
        arrays |= _arrays_of(holder, prefix)
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays, **model.network.arrays)


def load(folder: Path) -> Model:
    with damage_named(folder, "straddled model", "train"):
        description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
        check_format("model", description["format"], FORMAT)
        activations = [Activation(**each) for each in description["activations"]]
        with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
            arrays = _migrated(dict(stored), description["format"])
            encoder = Encoder(Schema.from_description(description), _rebuilt(Scaler, "scaler", arrays))
            network = Network.from_arrays(arrays, activations)
            latent_layer = description.get("latent_layer") or narrowest(network.architecture.widths)
            network = replace(network, latent_layer=latent_layer)
            is_series = bool(encoder.schema.clock)
            detector = _rebuilt(SeriesDetector, "series", arrays) if is_series else _detector(description, arrays)
            imputer = _rebuilt(Imputer, "imputer", arrays) if description.get("has_imputer") else None
            baseline = _rebuilt(Baseline, "baseline", arrays)
        kind = SeriesModel if is_series else Model
        return kind(encoder, network, detector, baseline, description["quantile"], imputer)


def _detector(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    kinds = PARTS | FIRST_PARTS
    parts = {name: _rebuilt(kinds[name], name, arrays) for name in description.get("parts", FIRST_PARTS)}
    return Detector(parts, _rebuilt(Calibration, "calibration", arrays), description.get("fewest_values", 1))


def _migrated(arrays: dict[str, np.ndarray], stamp: int) -> dict[str, np.ndarray]:
    """The arrays as the latest format has them."""
    if stamp == 1:  # its columns are all numbers, and its scaling is straight
        arrays |= {"scaler.constants": no_indices(), **_arrays_of(Bends(), "scaler.bends")}
        arrays |= _arrays_of(Baseline.of_padded(arrays["inputs.size"]), "baseline")
        arrays["calibration.sharpness"] = np.array(0.0)
        arrays |= _arrays_of(NormalScores.exactly(arrays["calibration.held_out"]), "calibration.normal")
    return arrays


def _arrays_of(holder: Any, prefix: str) -> dict[str, np.ndarray]:
    """`holder` is a dataclass whose fields are arrays, or more such dataclasses."""
    arrays: dict[str, np.ndarray] = {}
    for field in fields(holder):
        name = f"{prefix}.{field.name}"
        value = getattr(holder, field.name)
        arrays |= _arrays_of(value, name) if is_dataclass(value) else {name: value}
    return arrays


def _rebuilt(kind: Any, prefix: str, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `_arrays_of`."""
    if not is_dataclass(kind):
        return arrays[prefix]
    values = {field.name: _rebuilt(field.type, f"{prefix}.{field.name}", arrays) for field in fields(kind)}
    return kind(**values)  # type: ignore[operator]
