"""Our networks as Keras models."""

import keras
from keras import layers

from ...features.scaler import Scaler
from ...nn.network import Network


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
    offset, spread = scaler.offset, scaler.spread
    # The offset goes on its own, or a large one would cost precision.
    before = [layers.Rescaling(1.0, (-offset).tolist()), layers.Rescaling((1 / spread).tolist())]
    after = [layers.Rescaling(spread.tolist(), offset.tolist())] if unscale else []
    return keras.Sequential([keras.Input((len(offset),)), *before, *parts, *after])
