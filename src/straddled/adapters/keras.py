"""Keras 3 models, and our initialisers as Keras initialisers."""

import random
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import keras
import numpy as np
from keras import layers, ops

from ..core.errors import StraddledError
from ..core.seeds import stream
from ..initializers.contracts import Initializer as AnyInitializer
from ..initializers.contracts import draw_kernel
from ..initializers.registry import describe, resolve
from ..nn.shapes import KernelShape
from .slots import Slot, Weight, swap_channels

TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose)
DEPTHWISE = (layers.DepthwiseConv1D, layers.DepthwiseConv2D)
SEPARABLE = (layers.SeparableConv1D, layers.SeparableConv2D)
SERVED = (
    layers.Dense,
    layers.Embedding,
    layers.Conv1D,
    layers.Conv2D,
    layers.Conv3D,
    *TRANSPOSED,
    *DEPTHWISE,
    *SEPARABLE,
)


@keras.saving.register_keras_serializable("straddled")
class Initializer(keras.initializers.Initializer):
    """Any data-free initialiser as a `kernel_initializer`: `Dense(33, kernel_initializer=Initializer("straddled"))`.

    Each call draws afresh, so one instance can serve many layers. With no seed it follows
    `keras.utils.set_random_seed`. Keras shows an initialiser only a shape, so a transposed or grouped
    convolution has to be declared. Import this module before loading a model that was saved with it.
    """

    def __init__(
        self,
        name: str | AnyInitializer,
        seed: int | None = None,
        transposed: bool = False,
        groups: int = 1,
        **options: Any,
    ) -> None:
        self.start, self.seed, self.transposed, self.groups = resolve(name, **options), seed, transposed, groups
        self.streams = stream(random.getrandbits(63) if seed is None else seed, "weights")

    def __call__(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        kernel_shape = _group_shape(shape, self.groups, self.transposed)
        kernel = draw_kernel(self.start, kernel_shape, self.streams.spawn(1)[0], self.groups)
        stored = swap_channels(kernel, 1) if self.transposed else kernel
        return ops.cast(stored, dtype or keras.config.floatx())

    def get_config(self) -> dict[str, Any]:
        return {"name": describe(self.start), "seed": self.seed, "transposed": self.transposed, "groups": self.groups}


def on_cpu(model: keras.Layer) -> keras.Layer:
    return model  # its back end places it


def slots(model: keras.Layer) -> list[Slot]:
    found = []
    for name, layer in _named_layers(model):
        if isinstance(layer, SERVED):
            if not layer.built:
                raise StraddledError(
                    f"The layer {name!r} has no weights yet. Give the model an Input, or call it on a batch, first."
                )
            if getattr(layer, "lora_enabled", False) or layer.quantization_mode:
                raise StraddledError(
                    f"The layer {name!r} computes its kernel from others. Initialise before LoRA or quantisation."
                )
            found += _slots(name, layer)
    return found


def variables(model: keras.Layer) -> dict[str, tuple[Any, str]]:
    owners = {id(weight): (name, layer) for name, layer in _named_layers(model) for weight in layer.weights}
    return {
        f"{owners[id(weight)][0]}/{weight.name}": (weight, type(owners[id(weight)][1]).__name__)
        for weight in model.weights
    }


def trace(model: keras.Layer, layers: list[Any], rows: np.ndarray) -> tuple[list[tuple[Any, np.ndarray]], list[Any]]:
    calls = []

    def record(layer: keras.Layer, call: Callable, inputs: Any, *others: Any, **named: Any) -> Any:
        calls.append((layer, _array(inputs)))
        return call(inputs, *others, **named)

    with ExitStack() as patches:  # Keras has no hooks
        for layer in layers:
            patches.enter_context(patch.object(layer, "call", partial(record, layer, layer.call)))
        outputs = keras.tree.flatten(model(rows, training=False))
    return calls, [_array(part) for part in outputs]


def infer(model: Callable, inputs: np.ndarray) -> np.ndarray:
    return np.asarray(ops.convert_to_numpy(model(inputs)))


def state(model: keras.Model) -> dict[str, np.ndarray]:
    return {f"{weight.name}_{index}": ops.convert_to_numpy(weight).copy() for index, weight in enumerate(model.weights)}


def restore(model: keras.Model, state: dict[str, np.ndarray]) -> None:
    model.set_weights(list(state.values()))


def _array(tensor: Any) -> np.ndarray:
    return np.array(ops.convert_to_numpy(tensor), dtype=float)


def _named_layers(model: keras.Layer, prefix: str = "") -> list[tuple[str, keras.Layer]]:
    """Each layer once, parents first, under a path that nested models cannot repeat."""
    found = {id(model): (prefix or model.name, model)}
    # Only Model has a public list of layers, and custom layers hold layers too.
    for child in model._flatten_layers(include_self=False, recursive=False):
        for name, layer in _named_layers(child, f"{prefix}/{child.name}".lstrip("/")):
            found.setdefault(id(layer), (name, layer))
    return list(found.values())


def _group_shape(axes: tuple[int, ...], groups: int, transposed: bool) -> KernelShape:
    stored = KernelShape.of(axes)
    inputs, outputs = (stored.outputs, stored.inputs) if transposed else (stored.inputs, stored.outputs // groups)
    return KernelShape(inputs, outputs, stored.window)


def _slots(name: str, layer: keras.Layer) -> list[Slot]:
    def weight(variable: Any, turn: Callable = np.asarray) -> Weight:
        return Weight(
            f"{name}/{variable.name}",
            variable,
            variable.trainable,
            read=lambda: turn(_array(variable)),
            write=lambda values: variable.assign(ops.cast(turn(values).reshape(variable.shape), variable.dtype)),
        )

    def plain(variable: Any, bias: Weight | None) -> Slot:
        transposed, groups = isinstance(layer, TRANSPOSED), getattr(layer, "groups", 1)
        kernel = weight(variable, partial(swap_channels, groups=1) if transposed else np.asarray)
        shape = _group_shape(variable.shape, groups, transposed)
        return Slot(layer, shape, kernel, bias, groups, isinstance(layer, layers.Dense))

    def depthwise(variable: Any, bias: Weight | None) -> Slot:
        *window, channels, copies = variable.shape  # each channel is a group
        return Slot(layer, KernelShape(1, copies, tuple(window)), weight(variable), bias, channels)

    bias = weight(layer.bias) if getattr(layer, "bias", None) is not None else None
    if isinstance(layer, SEPARABLE):
        return [depthwise(layer.depthwise_kernel, None), plain(layer.pointwise_kernel, bias)]
    if isinstance(layer, DEPTHWISE):
        return [depthwise(layer.kernel, bias)]
    return [plain(layer.embeddings if isinstance(layer, layers.Embedding) else layer.kernel, bias)]
