"""Batch, layer and group normalisation, set so that they pass on what the layer before them gives."""

import numpy as np

from ...nn.probing import Call, Notes
from .regression import Features
from .sampling import Sampler

BALLAST = 2.0  # in deviations of the signal


def before_norm(sums: Features, norm: Call) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias for a layer whose norm will make `sums` of its outputs.

    The norm undoes the size of the weights, so they get one that suits the optimiser.
    """
    lengths = np.linalg.norm(sums.reader, axis=0) + 1e-20
    if norm.statistics:
        return sums.reader / lengths, sums.shift / lengths
    # It would also undo each example's own size. Large, constant offsets keep that nearly the same for all.
    ballast = BALLAST * sums.values.std() * np.resize([1, -1], len(lengths))
    length = np.sqrt(np.square(lengths).mean())
    return sums.reader / length, (sums.shift + ballast) / length


def measure_statistics(sampler: Sampler, place: int) -> Notes:
    statistics = sampler.model.calls[place].statistics
    if not statistics:
        return {}
    inputs = sampler.inputs(place)
    mean, variance = statistics
    mean.write(inputs.mean(axis=0, dtype=float))
    variance.write(inputs.var(axis=0, dtype=float))
    return dict.fromkeys(statistics, "measured on the data")


def restore_sums(sampler: Sampler, place: int, sums: Features) -> Notes:
    """Set a norm's scale and shift so that each channel has the mean and the deviation of `sums`."""
    call = sampler.model.calls[place]
    if not call.kernel or call.kernel.read().shape != (call.width,):
        return {}
    mean = np.zeros(call.width)
    deviation = np.ones(call.width)
    if not call.statistics:  # which would make each channel standard
        call.write(deviation, mean, "")
        outputs = sampler.outputs(place)
        mean = outputs.mean(axis=0)
        deviation = outputs.std(axis=0)
        deviation = np.maximum(deviation, 0.01 * deviation.mean() + 1e-12)
    scale = sums.values.std(axis=0) / deviation
    return call.write(scale, sums.values.mean(axis=0) - scale * mean, "passes the components on")
