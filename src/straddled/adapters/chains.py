"""Set a whole model from a scheme, which has to know the network that the model computes.

The model is run and watched, not read: that finds activations applied in `forward`, and
layers called in another order than they were made.
"""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from ..core.errors import StraddledError, listing
from ..nn.activations import Activation, ActivationName
from ..nn.network import Architecture, Layer, Network
from .slots import Adapter, Report, Slot, Weight, adapter_for

WATCHED_ROWS = 256
REMEDY = (
    "Pass a plain chain of dense layers and standard activations (such as torch.nn.Sequential(encoder, decoder)), "
    'or an initializer that draws each layer alone, such as "straddled_full".'
)


def set_network(model: Any, name: str, data: np.ndarray | None, build: Callable[[Architecture], Network]) -> Report:
    """Give the model the network that `build` makes for its architecture, or leave it as it was."""
    adapter = adapter_for(model)
    slots = [slot for slot in adapter.slots(model) if slot.dense]
    weights = [weight for slot in slots for weight in (slot.kernel, slot.bias) if weight]
    _check_plain(name, weights, adapter.variables(model))
    rng = np.random.default_rng(0)
    rows = rng.random((WATCHED_ROWS, slots[0].shape.inputs), np.float32) if data is None else data[:WATCHED_ROWS]
    saved = [weight.read() for weight in weights]
    try:
        chain, architecture = _discover(adapter, model, slots, rows, rng)
        network = build(architecture)
        for slot, layer in zip(chain, network.layers, strict=True):
            _write(slot, layer)
        intended = network(rows.reshape(len(rows), -1))
        # Loose enough for half precision, and for the tanh form of GELU.
        if not any(_close(output, intended, 0.05) for output in _trace(adapter, model, slots, rows)[1]):
            raise StraddledError(
                f"The model's output is not that of its dense layers in a chain: it has a skip connection, "
                f"a step before the first layer, or too little precision for {name}. {REMEDY}"
            )
    except BaseException:
        for weight, values in zip(weights, saved, strict=True):
            weight.write(values)
        raise
    return Report(set={weight.name: name for weight in weights})


def _check_plain(name: str, weights: list[Weight], variables: dict[str, tuple[Any, str]]) -> None:
    free = {id(weight.variable): weight.name for weight in weights if weight.trainable}
    if others := [key for key, (variable, _) in variables.items() if free.get(id(variable)) != key]:
        raise StraddledError(
            f"{name} sets every weight of a dense network, but {listing(others)} are frozen, tied "
            f"or of another kind of layer. {REMEDY}"
        )
    if not weights:
        raise StraddledError(f"{name} needs dense layers, and the model has none. {REMEDY}")


def _write(slot: Slot, layer: Layer) -> None:
    slot.kernel.write(layer.kernel)
    if slot.bias:
        slot.bias.write(layer.bias)
    elif layer.bias.any():
        raise StraddledError(f"This start needs a bias in the layer of {slot.kernel.name}. Give the layer one.")


def _trace(adapter: Adapter, model: Any, slots: list[Slot], rows: np.ndarray) -> tuple[list, list]:
    try:
        return adapter.trace(model, [slot.layer for slot in slots], rows)
    except (RuntimeError, TypeError, ValueError) as error:
        raise StraddledError(
            f"The model could not run on data of shape (rows, {listing(rows.shape[1:])}). Pass data= "
            f"as you would pass a batch to the model. It said: {str(error).strip().splitlines()[0]}"
        ) from error


def _discover(
    adapter: Adapter, model: Any, slots: list[Slot], rows: np.ndarray, rng: np.random.Generator
) -> tuple[list[Slot], Architecture]:
    """The layers in the order of their calls, and the activations that lie between them."""
    probes = {}
    for slot in slots:
        kernel = rng.normal(0, (3 / slot.shape.inputs) ** 0.5, slot.shape.axes)
        _write(slot, Layer.of(kernel, rng.normal(0, 0.5 * bool(slot.bias), slot.shape.outputs), Activation("linear")))
        probes[id(slot.layer)] = slot
    calls, outputs = _trace(adapter, model, slots, rng.normal(size=(WATCHED_ROWS, *rows.shape[1:])).astype(np.float32))
    chain = [probes[id(layer)] for layer, _ in calls]
    if len(chain) != len(slots) or len(set(chain)) != len(slots):
        raise StraddledError(f"The model does not call each of its dense layers exactly once. {REMEDY}")
    activations = []
    for index, (slot, (_, inputs)) in enumerate(zip(chain, calls, strict=True)):
        sums = inputs @ slot.kernel.read() + (slot.bias.read() if slot.bias else 0)
        found = _identify(sums, [calls[index + 1][1]] if index + 1 < len(calls) else outputs)
        if not found:
            raise StraddledError(
                f"What follows {slot.kernel.name} is a skip connection or none of the activations "
                f"{listing(get_args(ActivationName), 20)}. The weights are unchanged. {REMEDY}"
            )
        activations.append(found)
    return chain, Architecture((chain[0].shape.inputs, *(slot.shape.outputs for slot in chain)), tuple(activations))


def _identify(sums: np.ndarray, results: list[np.ndarray]) -> Activation | None:
    """The activation that best turns these sums into one of the results, if any does."""
    errors: dict[Activation, float] = {}
    for result in (result.reshape(sums.shape) for result in results if result.size == sums.size):
        candidates = [Activation(name) for name in get_args(ActivationName)]
        if (sums < 0).any() and 0.001 < (leak := float(np.median(result[sums < 0] / sums[sums < 0]))) < 0.99:
            candidates.append(Activation("leaky_relu", round(leak, 3)))
        errors |= {f: np.abs(f(sums) - result).max() for f in candidates if _close(result, f(sums), 0.02)}
    return min(errors, key=errors.__getitem__, default=None)


def _close(actual: np.ndarray, intended: np.ndarray, share: float) -> bool:
    """Whether they differ by less than a share of the intended values' spread."""
    if actual.size != intended.size:
        return False
    spread = intended.std(axis=0).mean() + 1e-3 * np.abs(intended).mean()
    return bool(np.abs(actual.reshape(intended.shape) - intended).mean() <= share * spread)
