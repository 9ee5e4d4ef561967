"""The other initializers that look at data: LSUV (Mishkin and Matas, 2016) and AnyInit."""

import anyinit
import keras
import tensorflow as tf
import torch
from torch import nn

ROWS = 256  # in the batch that each of them measures
TORCH_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
# Left to itself it saturates a sigmoid output. Over nine models this did best, ahead of its other options too.
ANYINIT_GAINS = {"sigmoid": 1.0}


def lsuv(entry, model, rows, seed):
    """Orthogonal weights, and then unit variance layer by layer. With biases of zero, one pass is exact."""
    initialize = keras_lsuv if isinstance(model, keras.Model) else torch_lsuv
    if not initialize(entry, model, rows[:ROWS]):
        raise ValueError("It has no dense or convolutional layer.")


def torch_lsuv(entry, model, batch):
    done = set()

    def rescale(layer, inputs, output):
        if layer in done:
            return output
        done.add(layer)
        nn.init.orthogonal_(layer.weight)
        if layer.bias is not None:
            layer.bias.zero_()
        output = layer.forward(*inputs)
        layer.weight /= output.std()
        return output / output.std()

    hooks = [layer.register_forward_hook(rescale) for layer in model.modules() if isinstance(layer, TORCH_LAYERS)]
    model.eval()
    with torch.no_grad():
        entry.call(model, torch.from_numpy(batch))
    for hook in hooks:
        hook.remove()
    return done


def keras_layers(layer):
    """Those with a kernel, however deep."""
    if isinstance(layer, keras.Model):
        return [found for inner in layer.layers for found in keras_layers(inner)]
    if isinstance(layer, keras.layers.Wrapper):
        return keras_layers(layer.layer)
    return [layer] if hasattr(layer, "kernel") else []


def keras_lsuv(entry, model, batch):
    def rescaling(layer, activation):
        """Keras has no hooks, but a layer's activation sees its output."""

        def rescale(output):
            deviation = keras.ops.std(output)
            layer.kernel.assign(layer.kernel / deviation)
            return activation(output / deviation)

        return rescale

    batch = tf.constant(batch)
    entry.call(model, batch[:1], training=False)
    activations = {layer: layer.activation for layer in keras_layers(model)}
    for layer, activation in activations.items():
        layer.kernel.assign(keras.initializers.Orthogonal()(layer.kernel.shape))
        layer.activation = rescaling(layer, activation)
    entry.call(model, batch, training=False)
    for layer, activation in activations.items():
        layer.activation = activation
    return activations


class Called(nn.Module):
    """The model under its user's calling convention, for AnyInit to trace."""

    def __init__(self, entry, model):
        super().__init__()
        self.entry = entry
        self.model = model

    def forward(self, batch):
        return self.entry.call(self.model, batch)


def any_init(entry, model, rows, seed):
    """Its empirical mode. It does not build models or look into nested Keras ones, so that is done for it."""

    def initialize(part, batch, seed):
        report = anyinit.initialize(part, "empirical", batch, gains=ANYINIT_GAINS, seed=seed)
        if not report.layers:
            raise ValueError("It finds no layer to scale.")

    if isinstance(model, nn.Module):
        batch = torch.from_numpy(rows[:ROWS])
        called = Called(entry, model).eval()
        called(batch[:1])
        initialize(called.train(), batch, seed)
        return
    batch = tf.constant(rows[:ROWS])
    entry.call(model, batch[:1], training=False)
    if hasattr(model, "encoder"):
        initialize(model.encoder, batch, seed)
        code = keras.tree.flatten(model.encoder(batch))[-1]
        initialize(model.decoder, code, seed + 1000)
    else:
        initialize(model, batch, seed)
