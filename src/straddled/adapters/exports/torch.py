"""Our networks as PyTorch modules."""

import numpy as np
import torch
from torch import nn

from ...features.scaler import Scaler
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


def export(network: Network, scaler: Scaler) -> nn.Sequential:
    """From rows to reconstructions in the table's own units: scale, encoder, decoder, unscale."""
    return in_own_units([to_torch(network.encoder), to_torch(network.decoder)], scaler)


def in_own_units(parts: list[nn.Module], scaler: Scaler, unscale: bool = True) -> nn.Sequential:
    after = [Affine(0.0, scaler.spread, scaler.offset)] if unscale else []
    return nn.Sequential(Affine(scaler.offset, 1 / scaler.spread, 0.0), *parts, *after)
