"""The `pca` start of a plain chain of dense layers, as arrays."""

import numpy as np

from ...core.errors import StraddledError
from ...core.seeds import sample
from ...nn.activations import Activation
from ...nn.network import Architecture, Layer, Network
from ...nn.principal import principal_axes
from ..contracts import require_autoencoder
from .balance import balanced
from .hinges import best_hinges, random_hinges
from .readout import fit_readout, out_of_reach, row_weights, sigmoid_ridge

# The cost is bounded by sampling: (fewest rows, most rows, most values) for the components and for the fit.
COMPONENT_SAMPLE = 2_000, 20_000, 12_000_000
FIT_SAMPLE = 1_000, 8_000, 6_000_000
EXTRA_COMPONENTS = 64  # beyond the code's, for the first layer's hinges to see
MARGIN = 0.1  # in standard deviations, between the lowest value of a component and a rectifier's corner
# For smooth activations: the point where the curve is straightest, and how far from it a typical extreme may go.
STRAIGHTEST = {"tanh": (0, 0.4), "sigmoid": (0, 0.8), "gelu": (1.41, 0.6), "silu": (2.4, 1.2), "softplus": (4, 1.5)}


def build_dense(
    architecture: Architecture, rows: np.ndarray, ridge: float, steps: int, rng: np.random.Generator
) -> Network:
    """The hinges of the last hidden layer are chosen to explain what the components miss."""
    require_autoencoder("pca", architecture)
    output = architecture.activations[-1]
    columns = rows.shape[1]
    rows = sample(rows, _sample_size(columns, *COMPONENT_SAMPLE), rng)
    problem = out_of_reach(output.name, *output.limits, rows)
    if problem:
        raise StraddledError(problem)

    mean = rows.mean(axis=0, dtype=float).astype(np.float32)
    narrowest = min(architecture.widths[1:-1])
    wanted = min(architecture.widths[1], narrowest + EXTRA_COMPONENTS)
    reader, spread, scores = _components(rows - mean, wanted, rng)
    shift = -mean @ reader  # with `reader`, it turns the current layer's inputs into components of unit variance
    low = scores.min(axis=0)
    high = scores.max(axis=0)
    carried = min(narrowest, len(spread))

    fitted = sample(np.arange(len(rows)), _sample_size(columns, *FIT_SAMPLE), rng)
    rows = rows[fitted]
    scores = scores[fitted]
    residuals = rows - mean - scores[:, :carried] @ (reader * spread**2)[:, :carried].T
    weights = row_weights(residuals)
    missed = float(np.linalg.norm(residuals) / np.linalg.norm(spread) / len(rows) ** 0.5)

    layers: list[Layer] = []
    signal = rows
    hidden = list(zip(architecture.widths[1:-1], architecture.activations, strict=False))
    for depth, (width, activation) in enumerate(hidden, 1):
        if depth < len(hidden):
            directions, cuts = random_hinges(scores, spread, width - carried, rng)
        else:
            directions, cuts = best_hinges(scores, spread, width - carried, activation, residuals, weights, rng)
        gains, offsets = _straight_range(activation, spread[:carried], low[:carried], high[:carried], missed)
        mix = np.hstack([np.eye(len(spread), carried) * gains, directions])
        layers.append(Layer.of(reader @ mix, shift @ mix + np.concatenate([offsets, cuts]), activation))
        signal = layers[-1](signal)
        scores = scores[:, :carried]
        spread = spread[:carried]
        reader, shift = _read_back(signal, scores)

    # The ridge spares the components, so that a linear output is at least as good as PCA.
    hinges = signal.shape[1] - carried
    ridge += 0.1 * (hinges / len(rows)) ** 2  # few rows support few
    if output.name == "sigmoid":
        ridge += sigmoid_ridge(hinges, len(rows), missed**2)
    ridges = np.repeat([1e-6, ridge], [carried, hinges])
    layers.append(fit_readout(signal, rows, weights, output, ridges, steps))
    return balanced(Network(tuple(layers)), sample(rows, 256, rng), rng)


def _sample_size(columns: int, fewest: int, most: int, cells: int) -> int:
    return min(max(cells // columns, fewest), most)


def _components(centred: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The matrix that gives unit-variance principal components, their true spreads, and the rows' scores."""
    axes, spread = principal_axes(centred, count, rng)
    if not len(spread):  # all rows are equal, so any direction will do
        axes = np.eye(centred.shape[1], 1, dtype=np.float32)
        spread = np.ones(1, np.float32)
    real = spread > 1e-5 * spread[0]  # the rest is rounding error
    reader = axes[:, real] / spread[real]
    scores = centred @ reader
    # With its long tail upwards, a component needs only a small bias to stay above a rectifier's corner.
    signs = np.where(scores.max(axis=0) >= -scores.min(axis=0), 1, -1).astype(np.float32)
    return reader * signs, spread[real], scores * signs


def _straight_range(
    activation: Activation, spread: np.ndarray, low: np.ndarray, high: np.ndarray, missed: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gains and offsets that put unit-variance components where the activation is straight.

    A smooth curve is never quite straight. Its bend must cost less than `missed`, the share that PCA misses.
    """
    if activation.name in STRAIGHTEST:
        centre, reach = STRAIGHTEST[activation.name]
        reach *= min(max(missed / 0.1, 0.01), 1) ** 0.5
        # The extreme is tempered, or one outlier would flatten a whole component.
        return reach / np.sqrt(4 * np.maximum(high, 1)), np.full(len(spread), centre)
    gains = np.sqrt(spread)  # half of a component's size before the unit and half after
    return gains, np.zeros_like(gains) if activation.name == "linear" else gains * (MARGIN - low)


def _read_back(signal: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The linear map from a layer's values to the components that its first units carry."""
    units = signal[:, : scores.shape[1]].astype(float)
    centred = units - units.mean(axis=0)
    slopes = (centred * scores).sum(axis=0) / np.maximum(np.square(centred).sum(axis=0), 1e-30)
    return np.eye(signal.shape[1], len(slopes)) * slopes, scores.mean(axis=0) - slopes * units.mean(axis=0)
