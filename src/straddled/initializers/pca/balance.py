"""Rescale units, without changing the network's function, so that training does not undo the start."""

import numpy as np

from ...core.network import Layer, Network

SCALABLE = ("relu", "leaky_relu", "linear")  # f(s z) = s f(z)
SWEEPS = 10


def balanced(network: Network, rows: np.ndarray, rng: np.random.Generator) -> Network:
    """The equivalent network whose output is least sensitive to its weights.

    That sensitivity, the trace of the Gauss-Newton matrix, sets the largest stable step of SGD and the noise
    of Adam. It is the sum over layers of (mean square of the inputs + 1) x (mean square effect of the sums on
    the output). Scaling a unit raises one factor and lowers another, and each layer's best scales have a closed form.
    """
    layers = network.layers
    powers, slopes = [], []
    for layer in layers:
        powers.append(np.square(rows, dtype=float).mean(axis=0) + 1e-12)
        rows, slope = layer.activation.with_slope(rows @ layer.kernel + layer.bias)
        slopes.append(slope)
    # Random signals sent back from the output measure each unit's effect on it.
    effects, signal = list[np.ndarray](), rng.standard_normal(rows.shape, np.float32)
    for layer, slope in zip(layers[::-1], slopes[::-1], strict=True):
        signal = signal * slope
        effect = np.square(signal, dtype=float).mean(axis=0)
        effects.insert(0, effect + 0.05 * effect.mean() + 1e-20)  # a hinge that is not yet heard soon will be
        signal = signal @ layer.kernel.T

    squares = [np.ones(width) for width in network.architecture.widths]  # of the scales
    for _ in range(SWEEPS):
        for at in range(1, len(layers)):
            if layers[at - 1].activation.name in SCALABLE:
                before, after = powers[at - 1] @ squares[at - 1] + 1, (effects[at] / squares[at + 1]).sum()
                squares[at] = np.sqrt(effects[at - 1] * before / (powers[at] * after))
    scales = list(map(np.sqrt, squares))
    return Network(
        tuple(
            Layer.of(layer.kernel * outputs / inputs[:, None], layer.bias * outputs, layer.activation)
            for layer, inputs, outputs in zip(layers, scales, scales[1:], strict=False)
        )
    )
