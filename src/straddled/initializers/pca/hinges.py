"""Spare units as hinges: each looks along one direction of the components, and bends at a point within the data."""

import numpy as np

from ...core.seeds import sample
from ...nn.activations import Activation

CANDIDATES = 3  # drawn for each hinge that is chosen
MOST_CHOSEN = 128
JUDGING_ROWS = 3000


def random_hinges(
    scores: np.ndarray, spread: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Directions, as columns, and biases.

    A direction joins two random rows, so it follows the data, and leans by a random amount towards
    the larger components. The bend lies between the median and the 90th percentile.
    """
    scores = sample(scores, 256, rng)
    one, other = scores[rng.integers(len(scores), size=(2, count))]
    jitter = 1e-3 * rng.standard_normal(one.shape)
    directions = ((one - other + jitter) * (spread / spread[0]) ** rng.uniform(0, 2, (count, 1))).T
    sizes = (scores @ directions).std(axis=0)
    directions /= np.maximum(sizes, 0.1 * np.linalg.norm(directions, axis=0))
    along = np.sort(scores @ directions, axis=0)
    bends = along[(len(along) * rng.uniform(0.5, 0.9, count)).astype(int), np.arange(count)]
    # Among many equal rows that percentile can be the top, where the unit would never fire.
    bends = np.minimum(bends, (along[-1] + along.mean(axis=0)) / 2)
    return directions.astype(np.float32), -bends.astype(np.float32)


def best_hinges(
    scores: np.ndarray,
    spread: np.ndarray,
    count: int,
    activation: Activation,
    residuals: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Hinges picked from a random pool one by one, each explaining most of the residuals that are left."""
    chosen = min(count, MOST_CHOSEN)
    pool = CANDIDATES * chosen
    directions, biases = random_hinges(scores, spread, pool + count - chosen, rng)
    rows = sample(np.arange(len(scores)), JUDGING_ROWS, rng)
    scores, roots = scores[rows], np.sqrt(weights[rows, None] / len(rows))
    values = activation(scores @ directions[:, :pool] + biases[:pool])
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6) * roots
    # Only what the carried components cannot already give counts.
    linear = np.hstack([scores * roots, roots])
    values -= linear @ np.linalg.solve(linear.T @ linear + 1e-6 * np.eye(linear.shape[1], dtype="f"), linear.T @ values)
    picks = _forward_selection(values.T @ values, values.T @ (residuals[rows] * roots), chosen)
    kept = [*picks, *range(pool, len(biases))]
    return directions[:, kept], biases[kept]


def _forward_selection(gram: np.ndarray, covariances: np.ndarray, count: int) -> list[int]:
    """Greedy least squares, as a pivoted Cholesky factorisation of the candidates' Gram matrix."""
    gram = gram + 0.01 * np.eye(len(gram))  # so that a near copy of an earlier pick is never attractive
    overlaps = covariances.astype(float) @ covariances.T  # its size does not grow with the columns
    explained, remaining = np.diag(overlaps).copy(), np.diag(gram).copy()
    factor, duals, picks = np.zeros((count, len(gram))), np.zeros((count, len(gram))), list[int]()
    for step in range(count):
        gains = explained / np.maximum(remaining, 1e-9)
        gains[picks] = -np.inf
        pick = int(gains.argmax())
        picks.append(pick)
        earlier, size = factor[:step, pick], np.sqrt(max(remaining[pick], 1e-9))
        factor[step] = column = (gram[pick] - earlier @ factor[:step]) / size
        # Taking the pick out of the residuals subtracts column x dual, and its transpose, from the overlaps.
        row = (overlaps[pick] - earlier @ duals[:step] - duals[:step, pick] @ factor[:step]) / size
        duals[step] = row - column * row[pick] / size / 2
        explained -= 2 * column * duals[step]
        remaining -= column**2
    return picks
