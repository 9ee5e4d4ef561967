"""Fitting the detector, and calibrating it on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from ..core.blocks import blocks
from ..core.seeds import sample
from ..data.groups import whole_groups
from ..data.splits import Split
from ..features.privacy import distinct_places
from .calibration import Calibration
from .detector import Detector, Examiner, distances_in
from .parts import PARTS
from .parts.contract import Evidence, Part

# Beyond these the detector is fitted to a sample.
FIT_ROWS = 20_000
FIT_CELLS = 4_000_000
SPARED_SHARE = 0.25  # of the training rows, which calibrate beside the tuning rows
FENCE = 2.5  # widths of the body of the scores
NARROWEST_BODY = 0.5
JUDGED_SHARE = 1 / 3  # of the values that a training row usually has


class Pool(NamedTuple):
    """The rows that the detector learns from, in the table's order: training and tuning rows, never validation rows."""

    rows: np.ndarray
    groups: np.ndarray
    is_tuning: np.ndarray

    @classmethod
    def of(cls, split: Split, groups: np.ndarray, rng: np.random.Generator) -> "Pool":
        """`groups` has an entry for each row of the table."""
        most = min(FIT_ROWS, max(FIT_CELLS // split.train.shape[1], 500))
        train = sample(np.arange(len(split.train)), most, rng)
        tuning = sample(np.arange(len(split.tuning_index)), most // 2, rng)
        rows = (
            split.train[train] if split.tuning is None else np.concatenate([split.train[train], split.tuning[tuning]])
        )
        index = np.concatenate([split.train_index[train], split.tuning_index[tuning]])
        order = np.argsort(index)
        return cls(rows[order], groups[index[order]], is_tuning=order >= len(train))


def fit_detector(
    examine: Examiner, pool: Pool, unseen: np.ndarray | None, contamination: float, rng: np.random.Generator
) -> Detector:
    """The parts are fitted twice: without the held-out rows, which then calibrate them, and at last to all the rows.

    `unseen` are scaled rows that the network has not trained on, if there are any.
    """
    evidence = examine(pool.rows)
    is_held_out = _held_out(pool, rng)
    trial = _fit_parts(evidence.take(~is_held_out), contamination, rng)

    held_out = _without_copies(pool, np.flatnonzero(is_held_out))
    distances = _distances(trial, evidence.take(held_out))
    is_tuning = pool.is_tuning[held_out]
    if unseen is not None and not is_tuning.all():
        fresh = distances[is_tuning] if is_tuning.any() else _distances(trial, examine(sample(unseen, 500, rng)))
        distances[~is_tuning] *= _optimism(distances[~is_tuning], fresh)

    parts = _fit_parts(evidence, contamination, rng)
    calibration = Calibration.fit(distances)
    # Where rows repeat by chance, new ones score as the last fit scores these, which may be the higher.
    scores = _no_lower(calibration.scores(distances), calibration.scores(_distances(parts, evidence.take(held_out))))
    if contamination:
        scores = _without_gross_outliers(scores)
    return Detector(parts, calibration.on_scores(scores), _fewest_values(evidence))


def _held_out(pool: Pool, rng: np.random.Generator) -> np.ndarray:
    """A mask. Tuning rows alone are too few to place a high quantile, so some training rows are spared too."""
    is_held_out = pool.is_tuning.copy()
    train = np.flatnonzero(~pool.is_tuning)
    if len(train) > 1:
        is_held_out[whole_groups(train, pool.groups, SPARED_SHARE, rng)] = True
    return is_held_out


def _without_copies(pool: Pool, index: np.ndarray) -> np.ndarray:
    """Or a row that was copied many times would set the threshold alone."""
    return index[distinct_places(np.column_stack([pool.groups[index], pool.rows[index]]))]


def _optimism(trained_on: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """For each kind of distance, how much longer it is for rows that the network has not trained on, beyond chance."""
    typical = np.median(trained_on, axis=0)
    fresh_typical = np.quantile(fresh, max(0.5 - 0.5 / len(fresh) ** 0.5, 0), axis=0)  # the median, less its error
    return np.maximum(fresh_typical / np.where(typical > 0, typical, np.inf), 1)


def _no_lower(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The scores, raised until none of their quantiles is below that of as many others."""
    ranks = np.argsort(np.argsort(scores))
    return np.maximum(scores, np.sort(others)[ranks])


def _without_gross_outliers(scores: np.ndarray) -> np.ndarray:
    """Plain anomalies would lift the threshold above their own kind. Scores that repeat are those of a rare state."""
    low, high = np.quantile(scores, [0.2, 0.8])
    is_far = scores > high + FENCE * max(high - low, NARROWEST_BODY)
    _, kinds, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return scores[~is_far | (counts[kinds] > 1)]


def _fit_parts(evidence: Evidence, contamination: float, rng: np.random.Generator) -> dict[str, Part]:
    return {name: part.fit(evidence, contamination, rng) for name, part in PARTS.items()}


def _distances(parts: dict[str, Part], evidence: Evidence) -> np.ndarray:
    distances = []
    for at in blocks(*evidence.rows.shape):
        block = evidence.take(at)
        distances.append(distances_in([part.inspect(block) for part in parts.values()]))
    return np.concatenate(distances)


def _fewest_values(evidence: Evidence) -> int:
    present = np.count_nonzero(~evidence.blank, axis=1)
    for span in evidence.categories:
        present -= np.count_nonzero(~evidence.blank[:, span.start + 1 : span.stop], axis=1)
    return math.ceil(JUDGED_SHARE * np.median(present))
