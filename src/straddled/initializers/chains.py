"""Set a model that is a plain chain of dense layers from a whole `Network`.

The model is run and watched, not read: that finds activations applied in `forward`, and layers called in another order
than they were made.
"""

from collections.abc import Callable
from typing import get_args

import numpy as np

from ..core.errors import StraddledError, listing
from ..nn.activations import Activation, ActivationName
from ..nn.network import Architecture, Network
from ..nn.probing import Call, Notes, Probe, ProbedModel, Weight

WATCHED_ROWS = 256
REMEDY = "Pass a plain chain of dense layers and standard activations, or use pca, which starts any autoencoder."


def set_chain(model: ProbedModel, name: str, examples: np.ndarray, build: Callable[[Architecture], Network]) -> Notes:
    """Give the model the network that `build` makes for its architecture."""
    chain = {place: call for place, call in enumerate(model.calls) if call.kind == "linear" and not call.grid}
    weights = [weight for call in chain.values() for weight in call.weights]
    _check_plain(name, model, weights)
    network = build(_architecture(model, chain, examples[:1]))
    for call, layer in zip(chain.values(), network.layers, strict=True):
        if layer.bias.any() and not call.bias:
            raise StraddledError(f"{name} needs a bias in the layer of {call.weights[0].name}. Give the layer one.")
        call.write(layer.kernel, layer.bias, name)

    rows = examples[:WATCHED_ROWS]
    intended = network(rows.reshape(len(rows), -1))
    # Loose enough for half precision, and for the tanh form of GELU.
    if not _close(model.run(rows, Probe(training=False)).reconstruction, intended, 0.05):
        raise StraddledError(
            "The model's output is not that of its dense layers in a chain: it has a skip connection, "
            f"a step before the first layer, or too little precision for {name}. {REMEDY}"
        )
    return dict.fromkeys(weights, name)


def _check_plain(name: str, model: ProbedModel, weights: list[Weight]) -> None:
    ours = [id(weight.variable) for weight in weights]
    others = [weight.name for weight in model.parameters if ours.count(id(weight.variable)) != 1]
    if others or any(call.kind in ("norm", "opaque") for call in model.calls):
        raise StraddledError(
            f"{name} sets every weight of a dense network, but {listing(others) or 'some'} are frozen, tied, unused "
            f"or of another kind of layer. {REMEDY}"
        )
    if not weights:
        raise StraddledError(f"{name} needs dense layers, and the model has none. {REMEDY}")


def _architecture(model: ProbedModel, chain: dict[int, Call], example: np.ndarray) -> Architecture:
    """Each layer's outputs are replaced by random sums, and its activation is what the next layer then gets."""
    rng = np.random.default_rng(0)
    sums = {place: rng.normal(0, 1.5, (WATCHED_ROWS, call.width)).astype(np.float32) for place, call in chain.items()}
    inputs = rng.normal(size=(WATCHED_ROWS, *example.shape[1:])).astype(np.float32)
    trace = model.run(inputs, Probe(inputs_of=chain, replace=sums, training=False))
    results = [trace.inputs[place] for place in list(chain)[1:]] + [trace.reconstruction]
    activations = []
    for (place, call), result in zip(chain.items(), results, strict=True):
        activation = _identify(sums[place], result)
        if not activation:
            raise StraddledError(
                f"What follows {call.weights[0].name} is a skip connection or none of the activations "
                f"{listing(get_args(ActivationName), 20)}. The weights are unchanged. {REMEDY}"
            )
        activations.append(activation)
    calls = list(chain.values())
    return Architecture((calls[0].fan_in, *(call.width for call in calls)), tuple(activations))


def _identify(sums: np.ndarray, result: np.ndarray) -> Activation | None:
    """The activation that best turns these sums into the result, if any does."""
    if result.size != sums.size:
        return None
    result = result.reshape(sums.shape)
    candidates = [Activation(name) for name in get_args(ActivationName)]
    leak = float(np.median(result[sums < 0] / sums[sums < 0]))
    if 0.001 < leak < 0.99:
        candidates.append(Activation("leaky_relu", round(leak, 3)))
    close = [activation for activation in candidates if _close(result, activation(sums), 0.02)]
    return min(close, key=lambda activation: np.abs(activation(sums) - result).max(), default=None)


def _close(actual: np.ndarray, intended: np.ndarray, share: float) -> bool:
    """Whether they differ by less than a share of the intended values' spread."""
    if actual.size != intended.size:
        return False
    spread = intended.std(axis=0).mean() + 1e-3 * np.abs(intended).mean()
    return bool(np.abs(actual.reshape(intended.shape) - intended).mean() <= share * spread)
