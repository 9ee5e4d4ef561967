"""Probed passes through a Keras model, on any back end. Keras has no hooks, so each layer's `call` is wrapped."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ..nn.probing import Call, Probe, Slope, Trace, Weight, Window
from .keras import CONVOLUTIONS, DEPTHWISE, SEPARABLE, TRANSPOSED, as_array, named_layers, slots_of, variables
from .passes import FirstPass, Pass, Visit

LINEAR = (layers.Dense, *CONVOLUTIONS, *TRANSPOSED, *DEPTHWISE)
NORMS = (layers.BatchNormalization, layers.LayerNormalization, layers.GroupNormalization)
DROPOUTS = (layers.Dropout, layers.GaussianDropout, layers.GaussianNoise)
OPAQUE = (layers.RNN, layers.Bidirectional, layers.MultiHeadAttention, layers.TimeDistributed, *SEPARABLE)


class ProbedModel:
    def __init__(self, model: keras.Layer, forward: Callable[[Any], Any], examples: np.ndarray) -> None:
        self.names = {id(layer): name for name, layer in named_layers(model)}
        self.layers = [layer for _, layer in named_layers(model) if _is_probed(layer)]
        self.weights = {id(weight.variable): weight for weight, _ in variables(model).values()}
        self.parameters = [_as_matrix(weight) for weight in self.weights.values() if weight.trainable]
        self.whole = _Whole(model, forward)
        self.slope: Slope | None = None
        self.is_within_layer = False
        first = FirstPass(len(examples))
        self._run(examples, first)
        self.calls = first.calls

    def run(self, examples: np.ndarray, probe: Probe) -> Trace:
        return self._run(examples, Pass(probe))

    def gradients(self, examples: np.ndarray, targets: np.ndarray, slope: Slope) -> list[np.ndarray]:
        """By Keras's own compiled step, whose optimiser only notes them."""
        if slope is not self.slope:
            self.slope = slope
            self.whole.compile(_Recorder(), loss=partial(_loss_with_slope, slope), jit_compile=False)
        self.whole.train_on_batch(examples, targets)
        recorded = dict(zip(map(id, self.whole.trainable_variables), self.whole.optimizer.recorded, strict=True))
        return [_matrix(as_array(recorded[id(weight.variable)])) for weight in self.parameters]

    def _run(self, examples: np.ndarray, current: Pass) -> Trace:
        with ExitStack() as wrapped:
            for layer in self.layers:
                wrapped.enter_context(_shadowed(layer, "call", partial(self._visit, current, layer, layer.call)))
            return current.run(lambda: as_array(self.whole(examples, training=current.probe.training)))

    def _visit(self, current: Pass, layer: keras.Layer, call: Callable, *args: Any, **kwargs: Any) -> Any:
        if self.is_within_layer:  # such as attention's own dropout
            return call(*args, **kwargs)
        inputs = keras.tree.flatten([args, list(kwargs.values())])[0]
        inner = _inner(layer)
        is_linear = _is_linear(inner)
        if isinstance(layer, layers.BatchNormalization):
            kwargs["training"] = False
        channel_axis = _channel_axis(inner)

        def compute() -> Any:
            with ExitStack() as inside:
                inside.enter_context(_shadowed(self, "is_within_layer", True))
                if is_linear:
                    inside.enter_context(_shadowed(inner, "activation", keras.activations.linear))
                return call(*args, **kwargs)

        visit = Visit(
            inputs,
            compute,
            describe=partial(self._describe, inner),
            to_array=lambda tensor: np.moveaxis(as_array(tensor), channel_axis, -1),
            to_tensor=lambda array: ops.cast(np.moveaxis(array, -1, channel_axis), inner.compute_dtype),
        )
        outputs = current.visit(visit)
        return inner.activation(outputs) if is_linear and inner.activation else outputs

    def _describe(self, layer: keras.Layer, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Call:
        if isinstance(layer, DROPOUTS):
            return Call("dropout", inputs, outputs, rate=getattr(layer, "rate", 0.0))
        if isinstance(layer, NORMS):
            statistics = None
            if isinstance(layer, layers.BatchNormalization) and layer.trainable:
                statistics = (self.weights[id(layer.moving_mean)], self.weights[id(layer.moving_variance)])
            scale, shift = self._trainable(layer.gamma), self._trainable(layer.beta)
            return Call("norm", inputs, outputs, scale, shift, statistics=statistics)
        if not _is_linear(layer):
            return Call("opaque", inputs, outputs)
        if not isinstance(layer, LINEAR):
            return self._tied_dense(layer, inputs, outputs)
        [slot] = slots_of(self.names[id(layer)], layer)
        window = Window() if isinstance(layer, layers.Dense) else _window(layer, slot.groups, inputs, outputs)
        return Call("linear", inputs, outputs, slot.kernel, self._trainable(layer.bias), window)

    def _tied_dense(self, layer: keras.Layer, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Call:
        dense = _borrowed_dense(layer)
        [slot] = slots_of(self.names[id(dense)], dense)
        own = [weight for weight in layer.weights if all(weight is not other for other in dense.weights)]
        kernel = slot.kernel
        turned = Weight(
            kernel.name, kernel.variable, kernel.trainable, lambda: kernel.read().T, lambda ours: kernel.write(ours.T)
        )
        return Call("linear", inputs, outputs, turned, self._trainable(own[0]) if own else None)

    def _trainable(self, variable: Any) -> Weight | None:
        return self.weights[id(variable)] if variable is not None and variable.trainable else None


class _Whole(keras.Model):
    """The model's way to its reconstruction, as a model, through which Keras tells each layer whether it trains."""

    def __init__(self, model: keras.Layer, forward: Callable[[Any], Any]) -> None:
        super().__init__(name="whole", autocast=False)
        self.model = model
        self.reconstruct = forward
        self.built = True

    def call(self, inputs: Any, training: bool = False) -> Any:
        outputs = self.reconstruct(inputs)
        return ops.cast(ops.reshape(outputs, [ops.shape(inputs)[0], -1]), "float32")

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> Any:
        return self.loss(y, y_pred)  # without the penalties that the model adds, which are scaled to another loss


class _Recorder(keras.optimizers.Optimizer):
    def __init__(self) -> None:
        super().__init__(learning_rate=0.0)

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self.recorded = [self.add_variable_from_reference(variable) for variable in variables]

    def apply(self, grads: list[Any], trainable_variables: Any = None) -> None:
        if not self.built:
            self.build(list(trainable_variables))
        for record, gradient in zip(self.recorded, grads, strict=True):
            if gradient is not None:
                record.assign(ops.convert_to_tensor(gradient, sparse=False))


def _loss_with_slope(slope: Slope, targets: Any, outputs: Any) -> Any:
    return ops.sum(outputs * ops.stop_gradient(slope(outputs, targets)))


@contextmanager
def _shadowed(holder: Any, name: str, value: Any) -> Iterator[None]:
    """Sets an attribute for a while, without Keras's tracking of it."""
    attributes = vars(holder)
    before = {name: attributes[name]} if name in attributes else {}
    attributes[name] = value
    try:
        yield
    finally:
        del attributes[name]
        attributes.update(before)


def _is_probed(layer: keras.Layer) -> bool:
    is_idle = isinstance(layer, layers.Dropout) and not layer.rate
    return (isinstance(layer, (*NORMS, *DROPOUTS, *OPAQUE)) or _is_linear(layer)) and not is_idle


def _inner(layer: keras.Layer) -> keras.Layer:
    """A dense layer that is applied at each time is just that layer."""
    is_dense = isinstance(layer, layers.TimeDistributed) and isinstance(layer.layer, layers.Dense)
    return layer.layer if is_dense else layer


def _is_linear(layer: keras.Layer) -> bool:
    return isinstance(layer, LINEAR) or _borrowed_dense(layer) is not None


def _borrowed_dense(layer: keras.Layer) -> Any:
    """Keras ties weights by a custom layer with an activation, a bias and a dense layer, whose kernel it turns."""
    held = [value for value in vars(layer).values() if isinstance(value, keras.Layer)]
    if len(held) != 1 or not isinstance(held[0], layers.Dense) or "activation" not in vars(layer):
        return None
    dense = held[0]
    own = [tuple(weight.shape) for weight in layer.weights if all(weight is not other for other in dense.weights)]
    return dense if dense.built and own == [dense.kernel.shape[:1]] else None


def _channel_axis(layer: keras.Layer) -> int:
    if isinstance(layer, layers.BatchNormalization | layers.GroupNormalization):
        return int(layer.axis)
    return 1 if getattr(layer, "data_format", "") == "channels_first" else -1


def _window(layer: keras.Layer, groups: int, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> Window:
    transposed = isinstance(layer, TRANSPOSED)
    long, short = (outputs, inputs) if transposed else (inputs, outputs)
    padding = []
    for axis, (size, stride, dilation) in enumerate(
        zip(layer.kernel_size, layer.strides, layer.dilation_rate, strict=True)
    ):
        missing = max((short[axis] - 1) * stride + dilation * (size - 1) + 1 - long[axis], 0)
        padding.append(missing if layer.padding == "causal" else missing // 2)
    return Window(layer.kernel_size, layer.strides, layer.dilation_rate, tuple(padding), transposed, groups)


def _matrix(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1]) if array.ndim > 1 else array.reshape(-1)


def _as_matrix(weight: Weight) -> Weight:
    return Weight(weight.name, weight.variable, True, lambda: _matrix(weight.read()), weight.write)
