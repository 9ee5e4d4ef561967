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
    """The first two layers each halve the image, and the last two double it again."""

    def __init__(self, colours: int, channels: Sequence[int], activation: str, output: str) -> None:
        super().__init__()
        if len(channels) < 3:
            raise StraddledError(
                f"conv takes at least three {spelled('layers')}, which count channels, as in 8,16,4,16,8."
            )
        stages = []
        for at, (inputs, outputs) in enumerate(pairwise([colours, *channels, colours])):
            if at < len(channels) - 1:
                layer = nn.Conv2d(inputs, outputs, 3, stride=2 if at < 2 else 1, padding=1)
            else:
                layer = nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1)
            is_last = at == len(channels)
            stages.append(nn.Sequential(layer, ACTIVATIONS[output if is_last else activation]()))
        depth = min(range(2, len(channels)), key=lambda count: channels[count - 1])
        self.down = nn.Sequential(*stages[:depth])
        self.up = nn.Sequential(*stages[depth:])

    def encoder(self, images: torch.Tensor) -> torch.Tensor:
        return self.down(images)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        height, width = images.shape[2:]
        return self.up(self.down(images))[..., :height, :width]
