"""Rows that must be held out together, since each gives the others away: copies, and neighbours in time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.blocks import blocks
from ..core.seeds import sample

FEWEST_GROUPS = 10  # with fewer, holding some out would leave too little
SAMPLED_ROWS = 2000
SAMPLED_FEATURES = 200
BY_CHANCE = 0.01  # times that a row is expected in the table. Below this, its repeats are copies.
FEWEST_IN_ORDER = 100  # rows; fewer do not show whether neighbours are alike
ALIKE = 0.5  # the autocorrelation that a quarter of the columns must have, for the rows to be in time order
MEMORIES = 20  # in the length of a block. One is the rows over which the autocorrelation falls by a factor of e.
FEWEST_BLOCKS = 20


def row_groups(rows: np.ndarray, features: Sequence[str]) -> np.ndarray:
    """A number for each row, which it shares with its copies and, if the rows are in time order, with its block."""
    rng = np.random.default_rng(0)
    groups = _originals(rows, features, rng) // _block_length(rows, rng)
    return groups if len(pd.unique(groups)) >= FEWEST_GROUPS else np.arange(len(rows))


def whole_groups(
    index: np.ndarray, groups: np.ndarray | None, share: float, rng: np.random.Generator, most: float = np.inf
) -> np.ndarray:
    """The rows of a random share of the groups in `index`: at least one group, and about `most` rows at most."""
    own = index if groups is None else groups[index]
    names = np.unique(own)
    if len(names) == 1:
        own = names = index
    count = max(round(min(share, most / len(index)) * len(names)), 1)
    return index[np.isin(own, sample(names, count, rng))]


def fingerprints(rows: np.ndarray, features: Sequence[str]) -> np.ndarray:
    """A 64-bit hash of each row, whatever the order of the named features."""
    factors = np.empty(len(features), np.uint64)
    factors[np.argsort(features)] = np.random.PCG64(0).random_raw(len(features)) | 1
    hashes = np.empty(len(rows), np.uint64)
    for at in blocks(*rows.shape):
        values = rows[at].astype(np.float32) + 0  # adding 0 makes -0.0 the same as 0.0
        bits = np.nan_to_num(values, nan=-3e38).view(np.uint32)
        hashes[at] = bits @ factors
    return hashes


def has_memory(rows: np.ndarray) -> bool:
    """Whether each row is plainly like the one before it."""
    return _block_length(rows, np.random.default_rng(0)) > 1


def _originals(rows: np.ndarray, features: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    """For each row, the first of which it is a copy, or else itself.

    Among a few discrete columns rows repeat by chance, and new rows will too. Such repeats are no copies.
    """
    own = np.arange(len(rows))
    _, firsts, kinds, counts = np.unique(
        fingerprints(rows, features), return_index=True, return_inverse=True, return_counts=True
    )
    repeated = np.flatnonzero(counts > 1)
    if not len(repeated):
        return own
    is_copied = np.zeros(len(firsts), bool)
    log_chances = _log_chances(rows, firsts[repeated], sample(own, SAMPLED_ROWS, rng), rng)
    is_copied[repeated] = log_chances < np.log(BY_CHANCE / len(rows))
    return np.where(is_copied[kinds], firsts[kinds], own)


def _log_chances(rows: np.ndarray, asked: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of drawing each asked row, if the columns were independent."""
    logs = np.zeros(len(asked))
    for feature in sample(np.arange(rows.shape[1]), SAMPLED_FEATURES, rng):
        ordered = np.sort(rows[among, feature])
        values = rows[asked, feature]
        counts = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values, "left")
        logs += np.log(np.maximum(counts, 0.5) / len(among))
    return logs


def _block_length(rows: np.ndarray, rng: np.random.Generator) -> int:
    """1, unless each row is much like the one before it."""
    if len(rows) < FEWEST_IN_ORDER:
        return 1
    index = sample(np.arange(len(rows) - 1), SAMPLED_ROWS, rng)[:, None]
    features = sample(np.arange(rows.shape[1]), SAMPLED_FEATURES, rng)
    earlier = rows[index, features].astype(float)
    later = rows[index + 1, features].astype(float)
    # Mean absolute steps, which a glitch upsets less than squares. For normal values their ratio is sqrt(1 - rho).
    near = np.nansum(np.abs(later - earlier), axis=0)
    far = np.nansum(np.abs(rng.permutation(later) - earlier), axis=0)
    if not far.any():
        return 1
    unlikeness = np.quantile(np.square(near[far > 0] / far[far > 0]), 0.25)
    if unlikeness > 1 - ALIKE:
        return 1
    return int(min(MEMORIES / (unlikeness + 1e-9), len(rows) / FEWEST_BLOCKS))
