"""The layer that gives the reconstruction, fitted to the data through its activation."""

import numpy as np

from ...nn.activations import Activation
from ...nn.probing import Notes
from .canvas import Canvases
from .patches import patches
from .readout import fit_readout, sigmoid_ridge
from .regression import whitened
from .sampling import Sampler
from .wiring import Wiring

MOST_FEATURES = 1400
# What a recurrent layer gives may be faint, and is about to change. Large weights on it would only amplify that.
OPAQUE_RIDGE = 10.0


def fit_head(
    wiring: Wiring, sampler: Sampler, canvases: Canvases, place: int, ridge: float, steps: int, rng: np.random.Generator
) -> Notes:
    call = wiring.calls[place]
    curve = wiring.curve(place)
    call.write(np.zeros((call.fan_in, call.width)), np.zeros(call.width), "")
    inputs, targets, rest = _sample(sampler, canvases, place, rng)
    weighted = [each.kind for each in wiring.calls[:place] if each.kind in ("linear", "opaque")]
    if weighted[-1:] == ["opaque"]:
        ridge = OPAQUE_RIDGE
    features = whitened(inputs, MOST_FEATURES, bool(call.bias), ridge, rng)

    if curve.shape == "saturating" and call.bias and rest.std(axis=0).max() < 1e-3:
        low, high = curve.limits
        shares = np.clip((targets - low) / (high - low), 0, 1).astype(np.float32)
        ridges = np.maximum(1 / np.maximum(features.values.var(axis=0), 1e-12) - 1, 1e-4)  # those that `whitened` meant
        ridges *= 1 + sigmoid_ridge(len(ridges), len(shares), _unexplained(features.values, shares)) / ridge
        layer = fit_readout(features.values, shares, np.ones(len(shares), "f"), Activation("sigmoid"), ridges, steps)
        sums = features.mixed(layer.kernel / curve.steepness, layer.bias / curve.steepness)
    else:
        wanted = (curve.inverse(targets) - curve.inverse(rest)).astype(np.float32)
        mean = wanted.mean(axis=0) if call.bias else 0.0
        sums = features.mixed(features.values.T @ (wanted - mean) / len(wanted), mean)
    return call.write(sums.reader, sums.shift, "fitted to the data")


def _unexplained(features: np.ndarray, targets: np.ndarray) -> float:
    """The share of the targets' variance that is left by a linear fit on whitened features."""
    covariances = features.T @ (targets - targets.mean(axis=0)) / len(targets)
    return max(1 - float(np.square(covariances).sum() / (targets.var(axis=0).sum() + 1e-20)), 0)


def _sample(sampler: Sampler, canvases: Canvases, place: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Rows of its inputs, of the data that it should give, and of what the model gives while it is silent."""
    call = sampler.model.calls[place]
    parts = []
    for batch, trace, sites in sampler.sites(place, rng, to_end=True):
        cells = (sites.examples, *sites.positions)
        targets = canvases.at_head(place, sampler.examples.targets[batch])[cells]
        rest = canvases.at_head(place, trace.reconstruction)[cells]
        parts.append((patches(trace.inputs[place], call, sites), targets, rest))
    return [np.concatenate(rows) for rows in zip(*parts, strict=True)]
