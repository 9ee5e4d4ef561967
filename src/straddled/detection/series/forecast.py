"""What each feature's own past predicts, and how far the row is from that."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ...features.series.trail import MOSTLY
from ...features.series.windows import Windows

SINGLE_LAGS = 3
WANDERING = 0.2  # a feature that wanders more is not expected back at its mean
RIDGE = 1e-3
LEAST_ERROR = 0.02  # standard deviations of the feature
ROWS_FOR_A_WEIGHT = 5
SHRINKAGE = 0.05  # of the errors' correlations
SWEEPS = 6
REACH = 4  # standard errors, within which an error counts in full


class Errors(NamedTuple):
    """Rows by features, with NaN for a blank."""

    own: np.ndarray  # in standard errors
    joint: np.ndarray  # likewise, but given the other features' errors
    expected: np.ndarray  # the value that would have had no joint error
    has_past: np.ndarray  # whether all of its past was there


@dataclass(frozen=True, eq=False)
class Forecast:
    """An autoregression on the last few rows and on means of ever longer spans, so that its size is fixed.

    There is one for each depth of past, from none to all the spans, so a short past is judged on what it has.
    """

    weights: np.ndarray  # depths by spans by features
    sizes: np.ndarray  # depths by features: the standard errors
    precision: np.ndarray  # of the errors of all the features together

    @classmethod
    def fit(cls, windows: Windows, chosen: np.ndarray) -> Self:
        """`chosen` is a mask of the rows to learn from."""
        spans, depths = _past(windows)
        count, _, width = spans.shape
        weights = np.zeros((count + 1, count, width))
        sizes = np.ones((count + 1, width))
        for feature in range(width):
            is_known = chosen & ~windows.blank[:, feature]
            past = spans[:, is_known, feature].T
            values = windows.values[is_known, feature]
            wanders = windows.framing.wander[feature] > WANDERING
            if len(values):
                sizes[0, feature] = max(_size(values), LEAST_ERROR) * windows.framing.tolerance[feature]
            for depth in range(1, count + 1):
                has_depth = depths[is_known, feature] >= depth
                weights[depth][:, feature] = weights[depth - 1, :, feature]
                sizes[depth, feature] = sizes[depth - 1, feature]
                if np.count_nonzero(has_depth) >= ROWS_FOR_A_WEIGHT * depth:
                    fitted = _regression(past[has_depth, :depth], values[has_depth], wanders)
                    weights[depth, :depth, feature], sizes[depth, feature] = fitted

        errors = np.nan_to_num(cls(weights, sizes, np.eye(width)).errors(windows).own[chosen])
        moments = errors.T @ errors / max(len(errors), 1)
        np.fill_diagonal(moments, np.maximum(moments.diagonal(), 1) + SHRINKAGE + width / max(len(errors), 1))
        return cls(weights, sizes, np.linalg.inv(moments))

    def errors(self, windows: Windows) -> Errors:
        spans, depths = _past(windows)
        predicted = np.einsum("srf,sf->rf", spans, self.weights[-1])
        sizes = np.tile(self.sizes[-1], (len(predicted), 1))
        rows, features = np.nonzero(depths < len(spans))
        shallow = depths[rows, features]
        predicted[rows, features] = np.einsum("sc,cs->c", spans[:, rows, features], self.weights[shallow, :, features])
        sizes[rows, features] = self.sizes[shallow, features]

        own = (windows.values - predicted) / sizes
        # The errors go together as they did in training only where they come from a value and some past.
        is_apart = windows.blank | (depths < min(SINGLE_LAGS, len(spans)))
        unexplained = self._unexplained(own, is_apart)
        joint = unexplained * np.sqrt(self.precision.diagonal())
        stands_alone = is_apart | (is_apart.any(axis=1, keepdims=True) & (np.abs(own) > np.abs(joint)))
        unexplained[stands_alone] = joint[stands_alone] = own[stands_alone]
        return Errors(own, joint, predicted + np.nan_to_num(own - unexplained) * sizes, depths == len(spans))

    def _unexplained(self, errors: np.ndarray, is_apart: np.ndarray) -> np.ndarray:
        """The part of each error that the others do not predict. Those that are apart become what the rest predict."""
        regressions = self.precision / self.precision.diagonal()
        errors = np.where(is_apart, 0, errors)
        lacking = {feature: np.flatnonzero(is_apart[:, feature]) for feature in np.flatnonzero(is_apart.any(axis=0))}
        for _ in range(SWEEPS):  # of Gauss and Seidel
            for feature, rows in lacking.items():
                errors[rows, feature] -= errors[rows] @ regressions[:, feature]
        return errors @ regressions


def _past(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Spans by rows by features: the means, with 0 for none. And for each cell, how many spans in a row have one."""
    first_long = min(SINGLE_LAGS + 1, windows.length)
    edges = np.unique([*range(1, first_long), *np.geomspace(first_long, windows.length, 4).round().astype(int)])
    spans = np.array([windows.trail.mean(near, far, MOSTLY) for near, far in pairwise(edges)])
    is_missing = np.isnan(spans)
    spans[is_missing] = 0
    depths = np.full(spans.shape[1:], len(spans))
    for place in reversed(range(len(spans))):
        depths[is_missing[place]] = place
    return spans, depths


def _regression(past: np.ndarray, values: np.ndarray, wanders: bool) -> tuple[np.ndarray, float]:
    """The weights, which for a feature that wanders add up to 1, and the standard error."""
    count, depth = past.shape
    base = np.eye(depth)[0] * wanders
    if wanders:
        values = values - past[:, 0]
        past = past - past[:, :1]
    ridge = RIDGE * count * max(np.var(values - past[:, 0]), RIDGE)
    weights = np.linalg.solve(past.T @ past + ridge * np.eye(depth), past.T @ values)
    size = max(_size(values - past @ weights), LEAST_ERROR)
    return weights + base * (1 - weights.sum()), size


def _size(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
