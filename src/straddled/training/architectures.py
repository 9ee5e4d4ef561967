"""Our two architectures besides the dense autoencoder, in PyTorch."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from ..adapters.torch import ACTIVATIONS
from ..core.errors import StraddledError
from ..core.spelling import spelled


def classifier(columns: int, layers: Sequence[int], classes: int, activation: str) -> nn.Module:
    """Its outputs are logits."""
    model = nn.Sequential()
    for inputs, outputs in pairwise([columns, *layers]):
        model.extend([nn.Linear(inputs, outputs), ACTIVATIONS[activation]()])
    return model.append(nn.Linear(layers[-1], classes))


class ConvolutionalAutoencoder(nn.Module):
    """Takes and gives flat rows. The first two layers each halve the image, and the last two double it again."""

    def __init__(self, shape: Sequence[int], channels: Sequence[int], activation: str, output: str) -> None:
        super().__init__()
        if len(channels) < 3:
            raise StraddledError(
                f"conv takes at least three {spelled('layers')}, which count channels, as in 8,16,4,16,8."
            )
        self.height, self.width = shape[:2]
        self.colours = shape[2] if len(shape) > 2 else 1
        stages = []
        for at, (inputs, outputs) in enumerate(pairwise([self.colours, *channels, self.colours])):
            if at < len(channels) - 1:
                layer = nn.Conv2d(inputs, outputs, 3, stride=2 if at < 2 else 1, padding=1)
            else:
                layer = nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1)
            is_last = at == len(channels)
            stages.append(nn.Sequential(layer, ACTIVATIONS[output if is_last else activation]()))
        depth = min(range(2, len(channels)), key=lambda count: channels[count - 1])
        self.down = nn.Sequential(*stages[:depth])
        self.up = nn.Sequential(*stages[depth:])

    def encoder(self, rows: torch.Tensor) -> torch.Tensor:
        return self.down(rows.reshape(-1, self.height, self.width, self.colours).permute(0, 3, 1, 2))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        images = self.up(self.encoder(rows))[..., : self.height, : self.width]
        return images.permute(0, 2, 3, 1).flatten(1)
