"""From a finished training to a model, and the record of which rows it has seen."""

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError
from ..core.seeds import sample
from ..data.dataset import Dataset
from ..data.groups import fingerprints, row_groups
from ..data.splits import Split, partition
from ..features.encoder import Encoder
from ..training.history import RunResult
from .contamination import UNKNOWN, Contamination
from .detector import Examiner
from .drift import Baseline
from .fitting import Pool, fit_detector
from .imputer import FIT_ROWS, MOST_FEATURES, Imputer
from .model import DEFAULT_QUANTILE, Model
from .threshold import MOST_SCORES, NormalScores


def package(
    result: RunResult,
    split: Split,
    data: Dataset,
    quantile: float = DEFAULT_QUANTILE,
    contamination: Contamination = UNKNOWN,
) -> Model:
    require_variety(split.train, data.name)
    rng = np.random.default_rng(0)
    groups = row_groups(data.rows, data.schema.features) if data.groups is None else data.groups
    with threadpool_limits(1):  # as in training; and during a comparison the other cores are busy
        imputer = _imputer(split, data)
        examine = Examiner(result.network, split.scaler, data.schema.categories, imputer)
        unseen = split.tuning if data.validation else split.validation
        detector = fit_detector(examine, Pool.of(split, groups, rng), unseen, contamination.allowed_for, rng)
    baseline = Baseline.fit(split.train, split.fill)
    model = Model(Encoder(data.schema, split.scaler), result.network, detector, baseline, quantile, imputer)
    return _flagging(model, contamination.share, data, rng) if contamination.share else model


def require_variety(rows: np.ndarray, source: str) -> None:
    if not (np.fmax.reduce(rows) > np.fmin.reduce(rows)).any():
        raise StraddledError(
            f"The rows of {source} that were trained on are all the same, so a model would be a copy of that row. "
            "Give more rows, and rows that differ."
        )


def _imputer(split: Split, data: Dataset) -> Imputer | None:
    if data.shape[1] > MOST_FEATURES:
        return None
    if len(split.train) >= FIT_ROWS or data.validation:
        return Imputer.fit(split.train, split.fill)
    parts = [part for part in (split.train, split.tuning, split.validation) if part is not None]
    return Imputer.fit(np.concatenate(parts), split.fill)  # a short table needs them all


def _flagging(model: Model, share: float, data: Dataset, rng: np.random.Generator) -> Model:
    """The model, with a threshold that flags this share of the table's own rows."""
    scores = model.assess_scaled(model.scaler.scale(data.rows, sample(data.usable, MOST_SCORES, rng))).score
    return model.with_threshold(NormalScores.exactly(scores[~np.isnan(scores)]), 1 - share)


def seen_rows(result: RunResult, data: Dataset) -> np.ndarray:
    """The fingerprints of the rows that shaped a result's weights."""
    if data.log:
        return np.sort(fingerprints(data.table.rows, data.table.schema.features))
    train, _, tuning = partition(data, result.config.seed, result.run, result.tuned)
    hashes = fingerprints(data.rows, data.schema.features)
    return np.sort(hashes[np.concatenate([train, tuning])])
