"""Rescale units, without changing the network's function, so that training does not undo the start."""

import numpy as np

from ...nn.network import Layer, Network

SCALABLE = ("relu", "leaky_relu", "linear")  # f(s z) = s f(z)
SWEEPS = 20
# At 0.5 and 1 these would minimise the sum of the sensitivities. Higher, they hold down the largest one instead.
EVENNESS, NORM = 0.9, 8


def balanced(network: Network, rows: np.ndarray, rng: np.random.Generator) -> Network:
    """The equivalent network whose output is least sensitive to its weights.

    That sensitivity sets the largest stable step of SGD, and the noise of Adam. A layer adds (the mean square of
    its inputs + 1) x (the mean square effect of a unit on the output). Scaling a unit up lowers its own effect and
    raises the next layer's inputs. So effects are evened out within each layer, and then the two terms between layers.
    """
    layers = network.layers
    powers, slopes = [], []
    for layer in layers:
        powers.append(np.square(rows, dtype=float).mean(axis=0) + 1e-12)
        rows, slope = layer.activation.with_slope(rows @ layer.kernel + layer.bias)
        slopes.append(slope)
    # An output in a sigmoid's flat tail seems insensitive only until one step knocks it out.
    slopes[-1] = np.maximum(slopes[-1], 0.05)
    # Random signals sent back from the output measure each unit's effect on it.
    effects, signal = list[np.ndarray](), rng.standard_normal(rows.shape, np.float32)
    for layer, slope in zip(layers[::-1], slopes[::-1], strict=True):
        signal = signal * slope
        effect = np.square(signal, dtype=float).mean(axis=0)
        effects.insert(0, effect + 0.02 * effect.mean() + 1e-20)  # a hinge that is not yet heard soon will be
        signal = signal @ layer.kernel.T

    squares = [np.ones(width) for width in network.architecture.widths]  # of the scales
    for _ in range(SWEEPS):
        for at in range(1, len(layers)):
            if layers[at - 1].activation.name in SCALABLE:
                shape = effects[at - 1] ** EVENNESS / powers[at] ** (1 - EVENNESS)
                own = (powers[at - 1] @ squares[at - 1] + 1) * np.linalg.norm(effects[at - 1] / shape, NORM)
                following = (powers[at] @ shape) * np.linalg.norm(effects[at] / squares[at + 1], NORM)
                squares[at] = shape * np.sqrt(own / following)
    scales = list(map(np.sqrt, squares))
    return Network(
        tuple(
            Layer.of(layer.kernel * outputs / inputs[:, None], layer.bias * outputs, layer.activation)
            for layer, inputs, outputs in zip(layers, scales, scales[1:], strict=False)
        )
    )
