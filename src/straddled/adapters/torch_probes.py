"""Probed passes through a PyTorch model. Functions are intercepted, and not modules, so bare parameters count too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..nn.probing import Call, Probe, Slope, Trace, Weight, Window
from .passes import FirstPass, Pass, Visit
from .torch import as_array, as_tensor, kernel_weight, modes_kept, weight_of

PRODUCTS = (torch.matmul, torch.mm, torch.Tensor.matmul, torch.Tensor.mm, torch.Tensor.__matmul__)
CONVOLUTIONS = (functional.conv1d, functional.conv2d, functional.conv3d)
TRANSPOSED = (functional.conv_transpose1d, functional.conv_transpose2d, functional.conv_transpose3d)
DROPOUTS = (functional.dropout, functional.dropout1d, functional.dropout2d, functional.dropout3d)
OPAQUE = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu, functional.multi_head_attention_forward)
CHANNELS_LAST = (functional.linear, *PRODUCTS, functional.layer_norm, functional.rms_norm, *DROPOUTS, *OPAQUE)
# The names of each function's positional arguments.
ARGUMENTS: dict[Any, str] = {
    functional.linear: "input weight bias",
    **dict.fromkeys(PRODUCTS, "input other"),
    **dict.fromkeys(CONVOLUTIONS, "input weight bias stride padding dilation groups"),
    **dict.fromkeys(TRANSPOSED, "input weight bias stride padding output_padding groups dilation"),
    functional.batch_norm: "input running_mean running_var weight bias training momentum eps",
    functional.instance_norm: "input running_mean running_var weight bias",
    functional.group_norm: "input num_groups weight bias",
    functional.layer_norm: "input normalized_shape weight bias",
    functional.rms_norm: "input normalized_shape weight",
    **dict.fromkeys(DROPOUTS, "input p training"),
    **dict.fromkeys(OPAQUE, "input"),
}


class ProbedModel:
    def __init__(self, model: nn.Module, forward: Callable[[Any], Any], examples: np.ndarray) -> None:
        self.model = model
        self.forward = forward
        tensors = [*model.named_parameters(), *model.named_buffers()]
        self.owners = {(tensor.data_ptr(), tensor.numel()): (name, tensor) for name, tensor in tensors}
        self.parameters = [
            _as_matrix(name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad
        ]
        first = FirstPass(len(examples))
        self._run(examples, first)
        self.calls = first.calls

    def run(self, examples: np.ndarray, probe: Probe) -> Trace:
        return self._run(examples, Pass(probe))

    def gradients(self, examples: np.ndarray, targets: np.ndarray, slope: Slope) -> list[np.ndarray]:
        variables = [weight.variable for weight in self.parameters]
        with self._in_mode(training=True), torch.enable_grad():
            outputs = self.forward(as_tensor(self.model, examples)).reshape(targets.shape).float()
            slopes = slope(outputs.detach(), torch.tensor(targets, device=outputs.device))
            gradients = torch.autograd.grad(outputs, variables, slopes, allow_unused=True, materialize_grads=True)
        return [_matrix(as_array(gradient.to_dense())) for gradient in gradients]

    def _run(self, examples: np.ndarray, current: Pass) -> Trace:
        def forward() -> np.ndarray:
            inputs = as_tensor(self.model, examples)
            with _Interception(self, current):
                outputs = self.forward(inputs)
            return as_array(outputs)

        with self._in_mode(current.probe.training), torch.no_grad():
            return current.run(forward)

    @contextmanager
    def _in_mode(self, training: bool) -> Iterator[None]:
        with modes_kept(self.model):
            self.model.train(training)
            yield

    def weight(self, tensor: torch.Tensor | None, build: Callable[..., Weight] = weight_of) -> Weight | None:
        """The model's own array, of which the tensor may be a view. None for one that is computed."""
        if tensor is None or (tensor.data_ptr(), tensor.numel()) not in self.owners:
            return None
        name, variable = self.owners[tensor.data_ptr(), tensor.numel()]
        return build(name, variable, tensor.detach())


class _Interception(TorchFunctionMode):
    def __init__(self, probed: ProbedModel, current: Pass) -> None:
        super().__init__()
        self.probed = probed
        self.current = current

    def __torch_function__(self, function: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        compute = partial(function, *args, **kwargs or {})
        if function not in ARGUMENTS:
            return compute()
        given = dict(zip(ARGUMENTS[function].split(), args, strict=False)) | (kwargs or {})
        if function in PRODUCTS and not (given["other"].ndim == 2 and self.probed.weight(given["other"])):
            return compute()
        if function in DROPOUTS and not given.get("p", 0.5):
            return compute()
        if function is functional.batch_norm and given["running_mean"] is not None:
            compute = partial(function, **given | {"training": False})

        inputs = given["input"]
        channel_axis = -1 if function in CHANNELS_LAST else 1
        visit = Visit(
            inputs,
            compute,
            describe=partial(self._describe, function, given),
            to_array=lambda tensor: as_array(tensor.movedim(channel_axis, -1)),
            to_tensor=lambda array: (
                torch.tensor(array, dtype=inputs.dtype).to(inputs.device).movedim(-1, channel_axis).contiguous()
            ),
        )
        return self.current.visit(visit)

    def _describe(self, function: Any, given: dict[str, Any], *shapes: tuple[int, ...]) -> Call:
        weight = self.probed.weight
        if function in DROPOUTS:
            return Call("dropout", shapes[0], shapes[1], rate=given.get("p", 0.5))
        if function in OPAQUE:
            return Call("opaque", shapes[0], shapes[1])
        if function in PRODUCTS:
            return Call("linear", shapes[0], shapes[1], weight(given["other"]))
        bias = _if_trainable(weight(given.get("bias")))
        if function is functional.linear or function in CONVOLUTIONS or function in TRANSPOSED:
            window = _window(given, function in TRANSPOSED)
            kernel = weight(given["weight"], partial(kernel_weight, transposed=window.transposed, groups=window.groups))
            return Call("linear", shapes[0], shapes[1], kernel, bias, window)
        scale = _if_trainable(weight(given.get("weight")))
        mean = weight(given.get("running_mean"))
        variance = weight(given.get("running_var"))
        is_frozen = given.get("weight") is not None and not scale
        statistics = (mean, variance) if mean and variance and not is_frozen else None
        return Call("norm", shapes[0], shapes[1], scale, bias, statistics=statistics)


def _if_trainable(weight: Weight | None) -> Weight | None:
    return weight if weight and weight.trainable else None


def _window(given: dict[str, Any], transposed: bool) -> Window:
    sizes = tuple(given["weight"].shape[2:])

    def for_each_axis(value: Any) -> tuple[int, ...]:
        return tuple(np.broadcast_to(value, len(sizes)).tolist())

    dilations = for_each_axis(given.get("dilation", 1))
    padding = given.get("padding", 0)
    if padding == "valid":
        padding = 0
    elif padding == "same":
        padding = [dilation * (size - 1) // 2 for size, dilation in zip(sizes, dilations, strict=True)]
    strides = for_each_axis(given.get("stride", 1))
    return Window(sizes, strides, dilations, for_each_axis(padding), transposed, given.get("groups", 1))


def _matrix(array: np.ndarray) -> np.ndarray:
    """PyTorch keeps the outputs first."""
    return array.reshape(len(array), -1).T if array.ndim > 1 else array.reshape(-1)


def _as_matrix(name: str, variable: torch.Tensor) -> Weight:
    return weight_of(name, variable, variable.detach(), load=_matrix, store=lambda ours: ours.T.reshape(variable.shape))
