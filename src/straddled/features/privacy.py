"""A model holds no training row, not even where a mean, the minima or the maxima happen to be one."""

import numpy as np

SAME_WITHIN = 1e-5  # of a column's span
GRID_STEP = 0.01  # likewise
OFF_GRID = 0.618  # of a step. It is over a half, so that the point always moves the way it is told.


def unlike_any_row(
    point: np.ndarray, rows: np.ndarray, span: np.ndarray, index: np.ndarray | None = None, direction: int = 1
) -> np.ndarray:
    """The point itself, unless it is one of `rows[index]`; then a coarse version, above it or with -1 below it."""
    alike = np.arange(len(rows)) if index is None else index
    for column in np.flatnonzero(span > 0):
        gaps = np.abs(rows[alike, column] - point[column])
        alike = alike[gaps <= SAME_WITHIN * span[column]]
        if not len(alike):
            return point
    return coarse(point, span, direction)


def distinct_rows(rows: np.ndarray) -> np.ndarray:
    """Each row once and in order, since a mean would be all but equal to a row that is often repeated."""
    return rows[distinct_places(rows)]


def distinct_places(rows: np.ndarray) -> np.ndarray:
    """Where each row first occurs."""
    plain = np.ascontiguousarray(rows + 0)  # adding 0 makes -0.0 the same as 0.0
    _, firsts = np.unique(plain.view(f"V{plain[0].nbytes}")[:, 0], return_index=True)
    return np.sort(firsts)


def coarse(points: np.ndarray, span: np.ndarray, direction: int = 1) -> np.ndarray:
    """Rounded to a grid, so that the exact values are lost, and then moved off it. A constant column stays."""
    varies = span > 0
    step = np.where(varies, GRID_STEP * span, 1)
    moved = (np.round(points / step) + direction * OFF_GRID) * step
    return np.where(varies, moved, points)
