"""A model with its score, as an ONNX graph. The rows here are `Tensor`s, on which the model's own arithmetic is run."""

import json
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx

from ..adapters.exports.onnx import traced
from ..features.scaler import CHANGED, FARTHEST, Scaler
from ..features.schema import Schema
from .model import Model
from .parts import clashes, rarity
from .parts.centres import Centres, RangeCentres, RankCentres, in_ranges
from .parts.contract import Evidence, squared_lengths
from .parts.first import FirstResiduals, Prototypes
from .parts.histograms import Histograms
from .parts.mahalanobis import Inputs, Residuals

ROUNDING = 2e-5  # of a score, as a runtime adds in another order. Rows that tie with the threshold stay unflagged.


def to_onnx(model: Model) -> onnx.ModelProto:
    exported = traced(partial(_answers, model), len(model.schema.features))
    exported.producer_name = "straddled"
    facts = {"features": model.schema.features, "quantile": model.quantile, "threshold": model.threshold()}
    onnx.helper.set_model_props(exported, {name: json.dumps(fact) for name, fact in facts.items()})
    return exported


def _answers(model: Model, rows: Any) -> dict[str, Any]:
    blank = _blanks(model.schema, rows)
    scaled = _scaled(model.scaler, np.where(blank, 0, rows))  # a NaN would be no place in a table
    codes = model.network.encode(scaled)
    outputs = model.network.decode(codes)
    evidence = Evidence(scaled, blank, model.scaler.straightened(scaled), codes, outputs, model.schema.categories)

    distances = [DISTANCES[type(part)](part, evidence) for part in model.detector.parts.values()]
    side_by_side = np.hstack([each.astype(float)[:, None] for each in distances if each is not None])
    has_blank = blank.astype(np.float32).sum(axis=1) > 0
    score = np.where(has_blank, np.nan, model.detector.calibration.scores(side_by_side))
    return {
        "score": score,
        "is_anomaly": score > model.threshold() + ROUNDING,
        "reconstruction": np.where(has_blank[:, None], np.nan, model.scaler.unscale(outputs)),
        "code": np.where(has_blank[:, None], np.nan, codes),
    }


def _blanks(schema: Schema, rows: Any) -> Any:
    """The cells that hold NaN, or a code that was given as `missing` in training."""
    codes = [np.where(schema.is_number, code, np.nan).astype(np.float32) for code in schema.form.missing_numbers]
    return reduce(np.logical_or, [rows.astype(np.float32) == code for code in codes], np.isnan(rows))


def _scaled(scaler: Scaler, rows: Any) -> Any:
    scaled = (scaler.bends.apply(rows) - scaler.offset) / scaler.spread
    if len(scaler.constants):
        scaled[:, scaler.constants] = CHANGED * np.sign(np.trunc(scaled[:, scaler.constants]))
    return np.clip(scaled, -FARTHEST, FARTHEST).astype(np.float32).astype(float)  # rounded as `Scaler.scale` rounds


def _looked_up(histograms: Histograms, rows: Any) -> Any:
    places: Any = histograms.places(rows)
    return places.entries_of(histograms.table.ravel())


def _to_nearest(centres: Centres, points: Any) -> Any:
    excess = points.astype(np.float32) @ (-2 * centres.points.T) + (squared_lengths(centres.points) + centres.tolls)
    chosen = excess.argmin(axis=1)
    return np.sqrt(squared_lengths(chosen.entries_of(centres.points) - points) + chosen.entries_of(centres.tolls))


def _residuals(part: Residuals, evidence: Evidence) -> Any:
    return part.lengths((evidence.rows - evidence.outputs - part.mean) / part.size, evidence.categories)


def _inputs(part: Inputs, evidence: Evidence) -> None:
    """It gives only blame, which is not exported."""


def _rarity(part: rarity.Rarity, evidence: Evidence) -> Any:
    return rarity.FLOOR + np.sqrt(squared_lengths(_looked_up(part.rarities, evidence.rows)), dtype=float)


def _clashes(part: clashes.Clashes, evidence: Evidence) -> Any:
    if not evidence.categories:
        return None
    count, size, _ = part.surprises.shape
    sums = np.add.reduceat(np.eye(evidence.rows.shape[1], dtype=np.float32), part.firsts, axis=1)  # of each column
    cells = np.minimum(_looked_up(part.classes, evidence.rows) @ sums, size - 1).astype(int)
    places = (np.arange(count) * size + cells[:, part.pairs[:, 0]]) * size + cells[:, part.pairs[:, 1]]
    return clashes.FLOOR + np.sqrt(squared_lengths(places.entries_of(part.surprises.ravel())), dtype=float)


def _ranges(part: RangeCentres, evidence: Evidence) -> Any:
    return _to_nearest(part.centres, in_ranges(evidence.straight, part.offset, part.span))


def _ranks(part: RankCentres, evidence: Evidence) -> Any:
    points = _looked_up(part.ranks, evidence.rows) + in_ranges(evidence.rows, part.offset, part.span)
    return _to_nearest(part.centres, points)


def _prototypes(part: Prototypes, evidence: Evidence) -> Any:
    centres = Centres(part.centres, tolls=np.zeros(len(part.centres), np.float32))
    return _to_nearest(centres, (evidence.rows - part.offset) / part.span)


# For each part of a detector, its distances for rows with no blanks, or None if it gives none.
DISTANCES: dict[type, Callable[[Any, Evidence], Any]] = {
    Residuals: _residuals,
    Inputs: _inputs,
    rarity.Rarity: _rarity,
    clashes.Clashes: _clashes,
    RangeCentres: _ranges,
    RankCentres: _ranks,
    FirstResiduals: _residuals,
    Prototypes: _prototypes,
}
