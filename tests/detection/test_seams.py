"""A new distance and a new type of column each need their class and one line."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from straddled.data.loading import load
from straddled.detection import parts, storage
from straddled.detection.parts.contract import Finding, Part
from straddled.features import roles


@dataclass(frozen=True, eq=False)
class CodeDistance(Part):
    centre: np.ndarray

    @classmethod
    def fit(cls, evidence, contamination, rng):
        return cls(evidence.codes.mean(axis=0))

    def inspect(self, evidence):
        return Finding(np.linalg.norm(evidence.codes - self.centre, axis=1))


@dataclass(frozen=True)
class Gear:
    """A few numbers that are names, with a feature for each."""

    kind: ClassVar[str] = "gear"
    levels: list[float]

    @classmethod
    def fit(cls, profile, keep):
        levels = np.unique(np.concatenate(profile.chunks))
        return cls(levels.tolist()) if len(levels) < 5 else None

    @property
    def width(self):
        return len(self.levels)

    def encode(self, cells, reader):
        values = reader.read(cells)
        return [(values == level).astype(float) for level in self.levels]

    def decode(self, features):
        return np.array(self.levels)[features.argmax(axis=1)]


def stored(model, folder):
    storage.save(model, folder)
    return storage.load(folder)


def test_a_new_distance_counts_and_is_stored_and_leaves_earlier_models_alone(sensors, fitted, tmp_path, monkeypatch):
    table = sensors(200)
    earlier = fitted(load(table))
    monkeypatch.setitem(parts.PARTS, "code", CodeDistance)
    later = fitted(load(table))
    assert not np.allclose(later.assess(table).score, earlier.assess(table).score)
    for name, model in {"earlier": earlier, "later": later}.items():
        pd.testing.assert_frame_equal(stored(model, tmp_path / name).predict(table), model.predict(table))


def test_a_new_type_of_column_is_trained_on_stored_blamed_and_reconstructed(sensors, fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(roles, "ROLES", [Gear, *roles.ROLES])
    table = sensors(300)
    table.insert(1, "gear", np.digitize(table.speed, [870, 930]))
    data = load(table)
    model = stored(fitted(data), tmp_path / "m")
    assert data.shape == (300, 9) and model.columns == tuple(table)
    assert set(model.predict(table, reconstruct=True).reconstruction_gear) <= {0, 1, 2}
    np.testing.assert_allclose(model.encoder.decode(model.encoder.encode(table)), table, atol=1e-4)
    assert set(model.predict(table.assign(volts=50)).worst_column) == {"volts"}
