"""Tied weights. A transpose undoes a kernel only if its columns are orthonormal, or plus and minus pairs of those."""

import math

import numpy as np

from ...nn.principal import principal_axes
from ...nn.probing import Call, Notes
from ...nn.shapes import KernelShape
from ..orthogonal import Orthogonal
from .curves import Curve
from .sampling import Sampler
from .units import CLIPPED
from .wiring import Wiring

FARTHEST_BIAS = 30.0


def fit_tied(wiring: Wiring, place: int, mirror: int, inputs: np.ndarray, rng: np.random.Generator) -> Notes:
    """The first of the two layers, from the rows of its inputs."""
    call = wiring.calls[place]
    curve = wiring.curve(place)
    mean = inputs.mean(axis=0) if call.bias else np.zeros(call.fan_in, np.float32)
    count = call.width
    if curve.shape == "rectifying":
        needed = math.ceil(wiring.latent_size / math.prod(call.grid))
        count = min(max(call.width // 2, needed), call.width)
    axes, _ = principal_axes(inputs - mean, count, rng)
    kernel, offsets = _units(axes, inputs - mean, call, curve, rng)

    gain = abs(_slope(curve, is_output=False) * _slope(wiring.curve(mirror), mirror in wiring.heads)) ** -0.5
    # An input lies under several of a convolution's positions, and gets a share back from each.
    gain *= (math.prod(call.window.strides) / math.prod(call.window.sizes)) ** 0.5
    note = f"{axes.shape[1]} orthonormal components, as its weights are tied"
    return call.write(gain * kernel, gain * (offsets - mean @ kernel), note)


def fit_mirror(wiring: Wiring, sampler: Sampler, place: int, first: int) -> Notes:
    """Of the second layer only the bias is free. That gives back the mean of what the first one took."""
    call = wiring.calls[place]
    if not call.bias:
        return {}
    wanted = sampler.inputs(first).mean(axis=0)
    call.bias.write(np.zeros(call.width))
    sums = sampler.outputs(place)
    curve = wiring.curve(place)
    if curve.shape == "saturating":
        call.bias.write(_bias_for_means(sums[:500], curve, wanted))
    else:
        call.bias.write(curve.inverse(wanted) - sums.mean(axis=0))
    return {call.bias: "gives back the mean"}


def _units(
    axes: np.ndarray, centred: np.ndarray, call: Call, curve: Curve, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    count = axes.shape[1]
    offsets = np.zeros(call.width)
    if curve.shape == "saturating" and count:  # rotated, so that no unit has enough of the first component to saturate
        return axes @ Orthogonal().draw(KernelShape(count, call.width), rng), offsets
    pairs = 0
    if curve.shape == "rectifying":
        pairs = min(count, call.width - count)
        offsets[pairs:count] = -np.quantile(centred @ axes[:, pairs:], CLIPPED, axis=0)
    spare = rng.normal(0, 0.1 / call.fan_in**0.5, (call.fan_in, call.width - count - pairs))
    return np.hstack([axes, -axes[:, :pairs], spare]), offsets


def _slope(curve: Curve, is_output: bool) -> float:
    if curve.shape != "saturating":
        return curve.slope(1, 2.5) or 1.0
    centre = curve.slope(-0.25, 0.25)
    return centre / 2 if is_output else centre  # the data reaches into an output's flat ends


def _bias_for_means(sums: np.ndarray, curve: Curve, wanted: np.ndarray) -> np.ndarray:
    """By bisection."""
    wanted = np.clip(wanted, curve(-6), curve(6))
    bias = np.zeros(len(wanted))
    for halving in range(1, 12):
        is_too_high = curve(sums + bias).mean(axis=0) > wanted
        bias += np.where(is_too_high, -FARTHEST_BIAS, FARTHEST_BIAS) / 2**halving
    return bias
