"""Each regulariser, once, on tensors. The first axis is a stack's members, or for a single model has length 1."""

from collections.abc import Sequence

import torch

from ....core.seeds import stream
from ...config import TrainingConfig


class Regularizers:
    """All the members of a stack get the same noise, so that none depends on which others train beside it."""

    def __init__(self, config: TrainingConfig) -> None:
        self.config = config
        self.device = config.known_device
        seed = int(stream(config.seed, "noise").integers(2**31))
        self.generator = torch.Generator(self.device).manual_seed(seed)

    def corrupted(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = self._with_noise(inputs, self.config.noise)
        if self.config.masking:
            inputs = inputs * self._kept(inputs, self.config.masking)
        return inputs

    def code_sums(self, sums: torch.Tensor) -> torch.Tensor:
        """A sigmoid can get a signal through this noise only from its flat ends."""
        return self._with_noise(sums, self.config.code_noise)

    def dropped(self, units: torch.Tensor) -> torch.Tensor:
        share = self.config.dropout
        if not share:
            return units
        return units * (self._kept(units, share) / (1 - share))

    def code_penalty(self, codes: torch.Tensor) -> torch.Tensor | float:
        if not self.config.code_l1:
            return 0.0
        return self.config.code_l1 * codes.abs().sum() / codes.shape[1]

    def weight_penalty(self, kernels: Sequence[torch.Tensor]) -> torch.Tensor | float:
        penalty: torch.Tensor | float = 0.0
        if self.config.l1:
            penalty += self.config.l1 * sum(kernel.abs().sum() for kernel in kernels)
        if self.config.l2:
            penalty += self.config.l2 * sum(kernel.square().sum() for kernel in kernels)
        return penalty

    def constrain(self, kernel: torch.Tensor, incoming: Sequence[int]) -> None:
        """Shorten each unit's weights, which lie along the axes `incoming`, to `max_norm`, in place."""
        lengths = torch.linalg.vector_norm(kernel, dim=tuple(incoming), keepdim=True)
        kernel *= (self.config.max_norm / lengths).clamp(max=1)

    def _with_noise(self, values: torch.Tensor, size: float) -> torch.Tensor:
        if not size:
            return values
        return values + size * torch.randn(values.shape[1:], generator=self.generator, device=self.device)

    def _kept(self, values: torch.Tensor, share: float) -> torch.Tensor:
        return torch.rand(values.shape[1:], generator=self.generator, device=self.device) >= share
