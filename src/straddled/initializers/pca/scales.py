"""How large each layer's sums should be. The next layer makes up for any choice, but the optimiser feels it."""

import math

import numpy as np

from .wiring import Wiring

STRAIGHT_REACH = 0.8  # the deviation of a sigmoid's sums within which it is nearly straight


def balanced_deviation(wiring: Wiring, place: int, inputs: np.ndarray, data_deviation: float) -> float:
    """The deviation of a layer's sums at which Adam's first steps upset it no more than they do the layers after it.

    Those steps move every weight by the learning rate, and so a layer's sums by that times the total size of its
    inputs. Beside the sums' own deviation, the product of these upsets is fixed, from here to the next layer whose
    scale is not free. Their sum is least when they are equal.
    """
    sizes = [float(np.abs(inputs).sum(axis=1).mean())]  # after the first, in deviations of the layer before
    last_deviation = None
    while last_deviation is None:
        links = [link for link in wiring.next_layers(place) if link.target in wiring.linear]
        links = [link for link in links if wiring.next_layers(link.target)]
        if not links or any(wiring.norm_of(link.target) is not None for link in links):
            return 1.0
        link = max(links, key=lambda link: link.target)  # the shortest way to the output
        place = link.target
        call = wiring.calls[place]
        taps_in_use = 1 / math.prod(call.window.strides) if call.window.transposed else 1
        mean_size = 0.45 if link.curve.shape == "rectifying" else 0.8  # of a unit whose sums have a deviation of 1
        sizes.append(mean_size * taps_in_use * call.fan_in / call.window.groups)
        last_deviation = _fixed_deviation(wiring, place, data_deviation)
    logs = np.log(np.maximum(sizes, 1e-12))
    upset = (logs.sum() - np.log(max(last_deviation, 1e-12))) / len(logs)
    return float(np.exp(logs[0] - upset))


def _fixed_deviation(wiring: Wiring, place: int, data_deviation: float) -> float | None:
    curve = wiring.curve(place)
    saturates = curve.shape == "saturating"
    if place in wiring.heads and saturates:
        centre_slope = np.ptp(curve.values) * curve.steepness / 4
        return float(2 * data_deviation / centre_slope)  # twice, as the data reaches into the curve's flat ends
    if place in wiring.heads:
        return data_deviation
    if saturates:
        return STRAIGHT_REACH / curve.steepness
    return 1.0 if wiring.is_latent_mean(place) else None
