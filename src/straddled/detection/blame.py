"""From the detector's blame of each feature to the blame of each column."""

import numpy as np

from ..features.schema import Schema
from .imputer import Imputer
from .mixture import Mixture

SECOND_LOOK = 1.5  # the score above which a row is worth the cost. It is below a usual threshold, and none moves it.


def worst_columns(
    schema: Schema, imputer: Imputer | None, rows: np.ndarray, scores: np.ndarray, blame: np.ndarray
) -> np.ndarray:
    """The highest of each row's `column_blame`, without the cost of that for ordinary rows."""
    worst = schema.owners[blame.argmax(axis=1)]
    odd = np.flatnonzero(scores > SECOND_LOOK)
    worst[odd] = column_blame(schema, imputer, rows[odd], scores[odd], blame[odd]).argmax(axis=1)
    return worst


def column_blame(
    schema: Schema, imputer: Imputer | None, rows: np.ndarray, scores: np.ndarray, blame: np.ndarray
) -> np.ndarray:
    """Rows by columns, and below 0 for a blank. `rows` are scaled, with their blanks filled in.

    The detector sees best that a value is out of range. The imputer knows better how the columns go together, and so
    which of two that disagree is wrong: the one without which the rest of the row is the likelier.
    """
    by_column = np.maximum.reduceat(blame, schema.firsts, axis=1).astype(float)
    odd = np.flatnonzero(scores > SECOND_LOOK)
    if imputer and len(odd):
        rests = _likelihoods_without(imputer.mixture, (rows[odd] - imputer.offset) / imputer.spread, schema)
        both = np.square(by_column[odd]) + rests - rests.min(axis=1, keepdims=True)
        by_column[odd] = np.where(by_column[odd] < 0, -1, both)
    return by_column


def _likelihoods_without(mixture: Mixture, rows: np.ndarray, schema: Schema) -> np.ndarray:
    """For each row and column, the log density of the row's other columns."""
    total = np.full((len(rows), len(schema.columns)), -np.inf)
    for mean, precision, log_height in zip(mixture.means, mixture.precisions, mixture.log_heights, strict=True):
        centred = rows - mean
        pulls = centred @ precision
        squares = np.einsum("ij,ij->i", centred, pulls)
        diagonal = np.diag(precision)
        gains = np.square(pulls) / diagonal - np.log(diagonal)  # twice what the log density gains without a number
        for span in schema.categories:
            own = pulls[:, span]
            gains[:, span.start] = np.einsum("ij,ij->i", own @ np.linalg.inv(precision[span, span]), own)
        total = np.logaddexp(total, log_height + (gains[:, schema.firsts] - squares[:, None]) / 2)
    return total
