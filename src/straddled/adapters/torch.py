"""PyTorch modules."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from ..core.errors import StraddledError
from ..nn.activations import Activation
from ..nn.shapes import KernelShape
from .slots import Slot, Weight, swap_channels

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "linear": nn.Identity,
}


def activation_module(activation: Activation) -> nn.Module:
    return nn.LeakyReLU(activation.leak) if activation.name == "leaky_relu" else ACTIVATIONS[activation.name]()


def on_cpu(model: nn.Module) -> nn.Module:
    return model.cpu()


def slots(model: nn.Module) -> list[Slot]:
    served = (nn.Linear, *CONVOLUTIONS, *EMBEDDINGS)
    return [_slot(name, layer) for name, layer in model.named_modules() if isinstance(layer, served)]


def variables(model: nn.Module) -> dict[str, tuple[Any, str]]:
    return {
        name: (weight, type(model.get_submodule(name.rpartition(".")[0])).__name__)
        for name, weight in model.named_parameters(remove_duplicate=False)
    }


def trace(model: nn.Module, layers: list[Any], rows: np.ndarray) -> tuple[list[tuple[Any, np.ndarray]], list[Any]]:
    calls = []
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: calls.append((layer, _array(inputs[0]))))
        for layer in layers
    ]
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            output = model.eval()(torch.tensor(rows, dtype=layers[0].weight.dtype).to(layers[0].weight.device))
    finally:
        for hook in hooks:
            hook.remove()
        for module, mode in modes.items():
            module.training = mode
    outputs = output.values() if isinstance(output, dict) else output if isinstance(output, tuple | list) else [output]
    return calls, [_array(part) for part in outputs if torch.is_tensor(part)]


def infer(model: Callable, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return model(torch.tensor(inputs)).numpy()


def state(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: values.numpy(force=True).copy() for name, values in model.state_dict().items()}


def restore(model: nn.Module, state: dict[str, np.ndarray]) -> None:
    model.eval().load_state_dict({name: torch.tensor(values) for name, values in state.items()})


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().to(torch.float64, copy=True).numpy()  # in two steps, as Apple's GPUs have no float64


def _slot(name: str, layer: nn.Module) -> Slot:
    title = f"The layer {name!r} ({type(layer).__name__})" if name else f"This {type(layer).__name__}"
    own = dict(layer.named_parameters(recurse=False))
    if "weight" not in own or (getattr(layer, "bias", None) is not None and "bias" not in own):
        raise StraddledError(
            f"{title} computes its weight from others, as under weight_norm. Initialise the model before wrapping it."
        )
    if nn.parameter.is_lazy(layer.weight) or layer.weight.is_meta:
        raise StraddledError(f"{title} has no weights yet. Call the model on a batch, on a real device, first.")
    groups = getattr(layer, "groups", 1)
    weight = partial(_weight, f"{name}." * bool(name), layer)
    if isinstance(layer, EMBEDDINGS):
        kernel = weight("weight", store=partial(_without_padding, layer.padding_idx))
        return Slot(layer, KernelShape(*layer.weight.shape), kernel)

    # PyTorch keeps (groups x outputs, inputs, *window), or when transposed (groups x inputs, outputs, *window).
    first, second, *window = layer.weight.shape
    transposed = getattr(layer, "transposed", False)

    def swap(kernel: np.ndarray) -> np.ndarray:
        return swap_channels(kernel, groups) if transposed else kernel

    kernel = weight(
        "weight",
        load=lambda stored: swap(np.moveaxis(stored, (0, 1), (-1, -2))),
        store=lambda ours: np.moveaxis(swap(ours), (-1, -2), (0, 1)),
    )
    inputs, outputs = (first // groups, second) if transposed else (second, first // groups)
    bias = weight("bias") if "bias" in own else None
    return Slot(layer, KernelShape(inputs, outputs, tuple(window)), kernel, bias, groups, isinstance(layer, nn.Linear))


def _weight(
    prefix: str, layer: nn.Module, name: str, load: Callable = np.asarray, store: Callable = np.asarray
) -> Weight:
    variable = getattr(layer, name)

    def write(values: np.ndarray) -> None:
        with torch.no_grad():
            variable.copy_(torch.tensor(store(values), dtype=variable.dtype))

    return Weight(prefix + name, variable, variable.requires_grad, lambda: load(_array(variable)), write)


def _without_padding(row: int | None, table: np.ndarray) -> np.ndarray:
    """An embedding's padding row gets no gradient, so it has to stay zero."""
    return table if row is None else table * (np.arange(len(table)) != row)[:, None]
