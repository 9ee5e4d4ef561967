"""Our networks as PyTorch modules."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from ...features.scaler import CHANGED, Scaler
from ...nn.network import Network
from ..torch import activation_module


def to_torch(network: Network) -> nn.Sequential:
    """Linear layers and activations in turn, with the network's weights."""
    module = nn.Sequential()
    for layer in network.layers:
        linear = nn.utils.skip_init(nn.Linear, *layer.kernel.shape)
        linear.load_state_dict({"weight": torch.tensor(layer.kernel.T), "bias": torch.tensor(layer.bias)})
        module.extend([linear, activation_module(layer.activation)])
    return module


class Affine(nn.Module):
    """(rows - before) x factor + after, column by column."""

    def __init__(self, before: np.ndarray | float, factor: np.ndarray, after: np.ndarray | float) -> None:
        super().__init__()
        for name, values in {"before": before, "factor": factor, "after": after}.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows - self.before) * self.factor + self.after


class Bend(nn.Module):
    """The scaler's arcsinh of the features that have heavy tails, or its inverse."""

    def __init__(self, scaler: Scaler, inverse: bool) -> None:
        super().__init__()
        self.inverse = inverse
        is_bent, origin, knee = scaler.bends.for_all(len(scaler.offset))
        self.register_buffer("is_bent", torch.tensor(is_bent))
        self.into = Affine(origin, 1 / knee, 0.0)
        self.back = Affine(0.0, knee, origin)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        is_bent = self.get_buffer("is_bent")
        chosen = torch.where(is_bent, rows, 0)  # or the sinh of another feature might overflow, and spoil the gradient
        changed = self.back(torch.sinh(chosen)) if self.inverse else torch.asinh(self.into(chosen))
        return torch.where(is_bent, changed, rows)


class Changes(nn.Module):
    """Of each feature that was constant in training, only whether it has changed."""

    def __init__(self, scaler: Scaler) -> None:
        super().__init__()
        self.register_buffer("is_constant", torch.tensor(scaler.spread_back == 0))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.where(self.get_buffer("is_constant"), CHANGED * torch.sign(torch.trunc(rows)), rows)


def export(network: Network, scaler: Scaler) -> nn.Sequential:
    """From rows to reconstructions in the table's own units: scale, encoder, decoder, unscale."""
    return in_own_units([to_torch(network.encoder), to_torch(network.decoder)], scaler)


def in_own_units(parts: list[nn.Module], scaler: Scaler, unscale: bool = True) -> nn.Sequential:
    before = nn.Sequential(Affine(scaler.offset, 1 / scaler.spread, 0.0))
    after = nn.Sequential(Affine(0.0, scaler.spread_back, scaler.offset))
    if len(scaler.bends.features):
        before.insert(0, Bend(scaler, inverse=False))
        after.append(Bend(scaler, inverse=True))
    if len(scaler.constants):
        before.append(Changes(scaler))
    return nn.Sequential(before, *parts, after) if unscale else nn.Sequential(before, *parts)


class Called(nn.Module):
    """A model, with the function of it, `torch` and some rows that calls it."""

    def __init__(self, model: nn.Module, function: Callable) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.function(self.model, torch, rows)


def called(model: nn.Module, function: Callable, width: int, is_plain: bool) -> nn.Module:
    return Called(model, function).eval()


def in_shape(model: nn.Module, shape: tuple[int, ...]) -> nn.Module:
    """A model of flat rows, as one of examples of that shape."""
    return nn.Sequential(nn.Flatten(), model, nn.Unflatten(1, shape))
