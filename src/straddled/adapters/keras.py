"""Keras 3 models, and our initialisers as Keras initialisers."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..core.errors import StraddledError
from ..core.seeds import stream
from ..initializers import contracts
from ..initializers.registry import describe, resolve
from ..nn.probing import ProbedModel, Weight
from ..nn.shapes import KernelShape
from .slots import Slot, swap_channels

CONVOLUTIONS = (layers.Conv1D, layers.Conv2D, layers.Conv3D)
TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose)
DEPTHWISE = (layers.DepthwiseConv1D, layers.DepthwiseConv2D)
SEPARABLE = (layers.SeparableConv1D, layers.SeparableConv2D)
SERVED = (layers.Dense, layers.Embedding, *CONVOLUTIONS, *TRANSPOSED, *DEPTHWISE, *SEPARABLE)
CHANNEL_AXIS = -1
sigmoid = ops.sigmoid
reshape = ops.reshape


@keras.saving.register_keras_serializable("straddled")
class Initializer(keras.initializers.VarianceScaling):
    """Any data-free initializer as a `kernel_initializer`. Import this module before loading a model that has one.

    Each call draws afresh, so one instance can serve many layers.

    Args:
        name: An initializer's name, with any options.
        seed: Decides any randomness. With none it follows `keras.utils.set_random_seed`.
        transposed: Whether the layer is a transposed convolution. Keras shows an initializer only a shape.
        groups: The convolution's groups.
        input_axes: Which axes of the kernel are inputs. Keras sets this and the next for attention's `EinsumDense`,
            which it does only for a `VarianceScaling`.
        output_axes: Which are outputs.
        **options: The initializer's options, as keywords.

    Example:
        >>> layer = keras.layers.Dense(33, kernel_initializer=Initializer("straddled", gain=2))
    """

    def __init__(
        self,
        name: str | contracts.Initializer,
        seed: int | None = None,
        transposed: bool = False,
        groups: int = 1,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
        **options: Any,
    ) -> None:
        self.initializer = resolve(name, **options)
        self.seed = seed
        self.transposed = transposed
        self.groups = groups
        self.input_axes = input_axes
        self.output_axes = output_axes
        self.streams = stream(random.getrandbits(63) if seed is None else seed, "weights")

    def __call__(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        rng = self.streams.spawn(1)[0]
        if self.input_axes is not None and self.output_axes is not None:
            kernel = self._along_axes(shape, [*self.input_axes], [*self.output_axes], rng)
        else:
            group = _group_shape(shape, self.groups, self.transposed)
            kernel = contracts.draw_kernel(self.initializer, group, rng, self.groups)
            kernel = swap_channels(kernel, 1) if self.transposed else kernel
        return ops.cast(kernel, dtype or keras.config.floatx())

    def get_config(self) -> dict[str, Any]:
        config = {"name": describe(self.initializer), "seed": self.seed, "transposed": self.transposed}
        return config | {"groups": self.groups, "input_axes": self.input_axes, "output_axes": self.output_axes}

    def _along_axes(
        self, shape: tuple[int, ...], inputs: list[int], outputs: list[int], rng: np.random.Generator
    ) -> np.ndarray:
        matrix = KernelShape(math.prod(shape[axis] for axis in inputs), math.prod(shape[axis] for axis in outputs))
        kernel = contracts.draw_kernel(self.initializer, matrix, rng)
        order = inputs + outputs
        return kernel.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


def is_tensor(value: Any) -> bool:
    return bool(ops.is_tensor(value) or isinstance(value, keras.KerasTensor))


def on_cpu(model: keras.Layer) -> keras.Layer:
    return model  # its back end places it


def slots(model: keras.Layer) -> list[Slot]:
    found = []
    for name, layer in named_layers(model):
        if isinstance(layer, SERVED):
            found += slots_of(name, layer)
    return found


def variables(model: keras.Layer) -> dict[str, tuple[Weight, str]]:
    owners: dict[int, tuple[str, keras.Layer]] = {}
    for name, layer in named_layers(model):  # parents come first, so the innermost owner is the last
        owners |= {id(variable): (name, layer) for variable in layer.weights}
    found = {}
    for variable in model.weights:
        name, layer = owners[id(variable)]
        weight = _weight(name, variable)
        found[weight.name] = (weight, type(layer).__name__)
    return found


def probed(model: keras.Layer, forward: Callable[[Any], Any], examples: np.ndarray) -> ProbedModel:
    from . import keras_probes

    return keras_probes.ProbedModel(model, forward, examples)


def is_built(model: keras.Layer) -> bool:
    return all(layer.built for _, layer in named_layers(model) if not isinstance(layer, keras.Model))


def gives_logits(model: keras.Layer) -> bool:
    """Whether it was compiled with a loss that says so."""
    return getattr(getattr(model, "loss", None), "from_logits", False) is True


def added_losses(model: keras.Layer) -> list[Any]:
    on_weights = sum(weight.regularizer is not None for weight in model.trainable_weights)
    on_activity = sum(layer.activity_regularizer is not None for _, layer in named_layers(model))
    of_calls = model.losses[: len(model.losses) - on_weights]  # those of the weights come last
    return of_calls if len(of_calls) > on_activity else []


def evaluate(model: keras.Layer, forward: Callable[[Any], Any], inputs: np.ndarray) -> Any:
    return forward(ops.convert_to_tensor(inputs))


def state(model: keras.Model) -> dict[str, np.ndarray]:
    return {f"{weight.name}_{index}": ops.convert_to_numpy(weight).copy() for index, weight in enumerate(model.weights)}


def restore(model: keras.Model, state: dict[str, np.ndarray]) -> None:
    model.set_weights(list(state.values()))


def as_array(tensor: Any) -> np.ndarray:
    """A copy in float32."""
    return np.array(ops.convert_to_numpy(tensor), np.float32)


def named_layers(model: keras.Layer, prefix: str = "") -> list[tuple[str, keras.Layer]]:
    """Each layer once, parents first, under a path that nested models cannot repeat."""
    found = {id(model): (prefix or model.name, model)}
    # Only a Model lists its layers. A custom layer holds its own as attributes.
    held = model.layers if isinstance(model, keras.Model) else keras.tree.flatten(list(vars(model).values()))
    for child in held:
        if isinstance(child, keras.Layer):
            for name, layer in named_layers(child, f"{prefix}/{child.name}".lstrip("/")):
                found.setdefault(id(layer), (name, layer))
    return list(found.values())


def slots_of(name: str, layer: keras.Layer) -> list[Slot]:
    if not layer.built:
        raise StraddledError(f"The layer {name!r} has no weights yet. Pass data=, or give the model an Input.")
    if getattr(layer, "lora_enabled", False) or layer.quantization_mode:
        raise StraddledError(
            f"The layer {name!r} computes its kernel from others. Initialise before LoRA or quantisation."
        )
    bias = _weight(name, layer.bias) if getattr(layer, "bias", None) is not None else None
    if isinstance(layer, SEPARABLE):
        depthwise = _depthwise_slot(name, layer, layer.depthwise_kernel, None)
        return [depthwise, _plain_slot(name, layer, layer.pointwise_kernel, bias)]
    if isinstance(layer, DEPTHWISE):
        return [_depthwise_slot(name, layer, layer.kernel, bias)]
    return [_plain_slot(name, layer, layer.embeddings if isinstance(layer, layers.Embedding) else layer.kernel, bias)]


def _plain_slot(name: str, layer: keras.Layer, variable: Any, bias: Weight | None) -> Slot:
    transposed = isinstance(layer, TRANSPOSED)
    groups = getattr(layer, "groups", 1)
    kernel = _weight(name, variable, partial(swap_channels, groups=1) if transposed else np.asarray)
    return Slot(layer, _group_shape(variable.shape, groups, transposed), kernel, bias, groups)


def _depthwise_slot(name: str, layer: keras.Layer, variable: Any, bias: Weight | None) -> Slot:
    """Each channel is a group, and yet Keras counts them all in the fan in."""
    *window, channels, copies = variable.shape
    shape = KernelShape(1, copies, tuple(window), stated_fan_in=math.prod(window) * channels)
    return Slot(layer, shape, _weight(name, variable), bias, channels)


def _weight(layer_name: str, variable: Any, turn: Callable = np.asarray) -> Weight:
    def write(values: np.ndarray) -> None:
        variable.assign(turn(values).reshape(variable.shape))

    return Weight(
        f"{layer_name}/{variable.name}", variable, variable.trainable, lambda: turn(as_array(variable)), write
    )


def _group_shape(axes: tuple[int, ...], groups: int, transposed: bool) -> KernelShape:
    stored = KernelShape.of(axes)
    if transposed:
        return KernelShape(stored.outputs, stored.inputs, stored.window)
    return KernelShape(stored.inputs, stored.outputs // groups, stored.window)
