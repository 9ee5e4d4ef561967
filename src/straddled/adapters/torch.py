"""PyTorch modules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from ..core.errors import StraddledError
from ..nn.activations import Activation
from ..nn.probing import ProbedModel, Weight
from ..nn.shapes import KernelShape
from .slots import Slot, swap_channels

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)
CHANNEL_AXIS = 1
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
sigmoid = torch.sigmoid
is_tensor = torch.is_tensor


def activation_module(activation: Activation) -> nn.Module:
    return nn.LeakyReLU(activation.leak) if activation.name == "leaky_relu" else ACTIVATIONS[activation.name]()


def on_cpu(model: nn.Module) -> nn.Module:
    return model.cpu().float()


def slots(model: nn.Module) -> list[Slot]:
    served = (nn.Linear, *CONVOLUTIONS, *EMBEDDINGS)
    return [_slot(name, layer) for name, layer in model.named_modules() if isinstance(layer, served)]


def variables(model: nn.Module) -> dict[str, tuple[Weight, str]]:
    found = {}
    for name, variable in model.named_parameters(remove_duplicate=False):
        layer = model.get_submodule(name.rpartition(".")[0])
        found[name] = (weight_of(name, variable, variable.detach()), type(layer).__name__)
    return found


def probed(model: nn.Module, forward: Callable[[Any], Any], examples: np.ndarray) -> ProbedModel:
    from . import torch_probes

    return torch_probes.ProbedModel(model, forward, examples)


def is_built(model: nn.Module) -> bool:
    return not any(nn.parameter.is_lazy(tensor) for tensor in [*model.parameters(), *model.buffers()])


def gives_logits(model: nn.Module) -> bool:
    return False  # a module does not know its loss


def added_losses(model: nn.Module) -> list[torch.Tensor]:
    return []


def evaluate(model: nn.Module, forward: Callable[[Any], Any], inputs: np.ndarray) -> Any:
    with modes_kept(model), torch.no_grad():
        model.eval()
        return forward(as_tensor(model, inputs))


def reshape(tensor: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    return tensor.reshape(shape)


def state(model: nn.Module) -> dict[str, np.ndarray]:
    tensors = {name: values for name, values in model.state_dict().items() if torch.is_tensor(values)}
    return {name: _exact_array(values).copy() for name, values in tensors.items()}


def restore(model: nn.Module, state: dict[str, np.ndarray]) -> None:
    model.load_state_dict({name: torch.tensor(values) for name, values in state.items()}, strict=False)


@contextmanager
def modes_kept(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """A copy in float32."""
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()


def as_tensor(model: nn.Module, array: np.ndarray) -> torch.Tensor:
    """On the model's device and, unless it is whole numbers, of the model's type."""
    like = next((weight for weight in model.parameters() if weight.is_floating_point()), torch.empty(0))
    kind = like.dtype if array.dtype.kind == "f" else None
    return torch.tensor(np.ascontiguousarray(array), dtype=kind).to(like.device)


def weight_of(
    name: str, variable: torch.Tensor, view: torch.Tensor, load: Callable = np.asarray, store: Callable = np.asarray
) -> Weight:
    """`view` shares the variable's memory. `load` turns its values into our order, and `store` turns them back."""

    def write(values: np.ndarray) -> None:
        view.copy_(torch.tensor(store(values), dtype=view.dtype))  # converted first, as Apple's GPUs have no float64

    return Weight(name, variable, variable.requires_grad, lambda: load(as_array(view)), write)


def kernel_weight(name: str, variable: torch.Tensor, view: torch.Tensor, transposed: bool, groups: int) -> Weight:
    """PyTorch keeps (groups x outputs, inputs, *window), or when transposed (groups x inputs, outputs, *window)."""

    def swap(kernel: np.ndarray) -> np.ndarray:
        return swap_channels(kernel, groups) if transposed else kernel

    return weight_of(
        name,
        variable,
        view,
        load=lambda stored: swap(np.moveaxis(stored, (0, 1), (-1, -2))),
        store=lambda ours: np.moveaxis(swap(ours), (-1, -2), (0, 1)),
    )


def _exact_array(tensor: torch.Tensor) -> np.ndarray:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)  # NumPy has no bfloat16


def _slot(name: str, layer: nn.Module) -> Slot:
    title = f"The layer {name!r} ({type(layer).__name__})" if name else f"This {type(layer).__name__}"
    own = dict(layer.named_parameters(recurse=False))
    if "weight" not in own or (getattr(layer, "bias", None) is not None and "bias" not in own):
        raise StraddledError(
            f"{title} computes its weight from others, as under weight_norm. Initialise the model before wrapping it."
        )
    if nn.parameter.is_lazy(layer.weight) or layer.weight.is_meta:
        raise StraddledError(f"{title} has no weights yet. Pass data=, or call the model on a real device first.")
    prefix = f"{name}." if name else ""
    stored = layer.weight.detach()
    if isinstance(layer, EMBEDDINGS):
        table = weight_of(f"{prefix}weight", layer.weight, stored, store=lambda ours: _without_padding(layer, ours))
        return Slot(layer, KernelShape(*stored.shape), table)

    groups = getattr(layer, "groups", 1)
    transposed = getattr(layer, "transposed", False)
    first, second, *window = stored.shape
    inputs, outputs = (first // groups, second) if transposed else (second, first // groups)
    kernel = kernel_weight(f"{prefix}weight", layer.weight, stored, transposed, groups)
    bias = weight_of(f"{prefix}bias", layer.bias, layer.bias.detach()) if "bias" in own else None
    return Slot(layer, KernelShape(inputs, outputs, tuple(window)), kernel, bias, groups)


def _without_padding(embedding: nn.Module, table: np.ndarray) -> np.ndarray:
    """An embedding's padding row gets no gradient, so it has to stay zero."""
    table = table.copy()
    if embedding.padding_idx is not None:
        table[embedding.padding_idx] = 0
    return table
