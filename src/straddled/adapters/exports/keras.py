"""Our networks as Keras models."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ...features.scaler import CHANGED, Scaler
from ...nn.network import Network
from ..keras import named_layers


def to_keras(network: Network, name: str | None = None) -> keras.Sequential:
    """Dense layers with the network's weights. It saves and loads without this package."""
    model = keras.Sequential([keras.Input((len(network.layers[0].kernel),))], name=name)
    for layer in network.layers:
        kind, leaky = layer.activation.name, layer.activation.name == "leaky_relu"
        model.add(layers.Dense(len(layer.bias), None if leaky else kind, kernel_initializer="zeros"))
        if leaky:  # by name it would have Keras's own slope
            model.add(layers.LeakyReLU(layer.activation.leak))
    model.set_weights(list(network.arrays.values()))
    return model


def export(network: Network, scaler: Scaler) -> keras.Sequential:
    """From rows to reconstructions in the table's own units, with the layers `encoder` and `decoder` in between."""
    return in_own_units([to_keras(network.encoder, "encoder"), to_keras(network.decoder, "decoder")], scaler)


def in_own_units(parts: list[keras.Layer], scaler: Scaler, unscale: bool = True) -> keras.Sequential:
    width = len(scaler.offset)
    before = _standardizing(scaler.offset, scaler.spread)
    after = [layers.Rescaling(scaler.spread_back.tolist(), scaler.offset.tolist())]
    if len(scaler.bends.features):
        is_bent, origin, knee = scaler.bends.for_all(width)
        before = [*_standardizing(origin, knee), _applied_where(is_bent, ops.arcsinh), *before]
        after += [_applied_where(is_bent, ops.sinh), layers.Rescaling(knee.tolist(), origin.tolist())]
    if len(scaler.constants):
        before.append(_applied_where(scaler.spread_back == 0, lambda rows: CHANGED * ops.sign(ops.trunc(rows))))
    return keras.Sequential([keras.Input((width,)), *before, *parts, *(after if unscale else [])])


class Called(keras.Layer):
    """A model, with the function of it, `keras.ops` and some rows that calls it."""

    def __init__(self, model: keras.Layer, function: Callable) -> None:
        super().__init__()
        self.model = model
        self.function = function
        self.built = True

    def call(self, rows: Any) -> Any:
        return self.function(self.model, ops, rows)


def called(model: keras.Layer, function: Callable, width: int, is_plain: bool) -> keras.Layer:
    """Of Keras's own parts, where the model is and its call `is_plain`."""
    if not (is_plain and loads_anywhere(model)):
        return Called(model, function)
    rows = keras.Input((width,))
    return keras.Model(rows, function(model, ops, rows))


def in_shape(model: keras.Model, shape: tuple[int, ...]) -> keras.Sequential:
    """A model of flat rows, as one of examples of that shape."""
    return keras.Sequential([keras.Input(shape), layers.Reshape((-1,)), model, layers.Reshape(shape)])


def loads_anywhere(model: keras.Layer) -> bool:
    """Whether it is made of Keras's own parts, with no function of the user's."""
    parts = [layer for _, layer in named_layers(model)]
    functions = [getattr(layer, "activation", None) or type(layer) for layer in parts]
    is_stock = all(part.__module__.startswith("keras.") for part in [*map(type, parts), *functions])
    return is_stock and not any(isinstance(layer, layers.Lambda) for layer in parts)


def _standardizing(offset: np.ndarray, spread: np.ndarray) -> list[keras.Layer]:
    # The offset goes on its own, or a large one would cost precision.
    return [layers.Rescaling(1.0, (-offset).tolist()), layers.Rescaling((1 / spread).tolist())]


def _applied_where(is_chosen: np.ndarray, function: Callable) -> keras.Model:
    """Applies a function that keeps 0 as 0 to some features. It is made of Keras's own parts, and so loads anywhere."""
    rows = keras.Input((len(is_chosen),))
    chosen = layers.Rescaling(np.where(is_chosen, 1.0, 0.0).tolist())(rows)
    others = layers.Rescaling(np.where(is_chosen, 0.0, 1.0).tolist())(rows)
    return keras.Model(rows, function(chosen) + others)
