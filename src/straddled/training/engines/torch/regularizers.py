"""Each regulariser, once, on tensors. The first axis is a stack's members, or for a single model has length 1."""

from collections.abc import Sequence

import torch

from ....core.seeds import stream
from ...config import TrainingConfig


class Regularizers:
    """All the members of a stack get the same noise, so that none depends on which others train beside it."""

    def __init__(self, config: TrainingConfig) -> None:
        self.config, self.device = config, config.known_device
        self.generator = torch.Generator(self.device).manual_seed(int(stream(config.seed, "noise").integers(2**31)))

    def corrupted(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = self._shaken(inputs, self.config.noise)
        return inputs * self._kept(inputs, self.config.masking) if self.config.masking else inputs

    def code_sums(self, sums: torch.Tensor) -> torch.Tensor:
        """A sigmoid can get a signal through this noise only from its flat ends."""
        return self._shaken(sums, self.config.code_noise)

    def dropped(self, units: torch.Tensor) -> torch.Tensor:
        share = self.config.dropout
        return units * (self._kept(units, share) / (1 - share)) if share else units

    def code_penalty(self, codes: torch.Tensor) -> torch.Tensor | float:
        return self.config.code_l1 * codes.abs().sum() / codes.shape[1] if self.config.code_l1 else 0.0

    def weight_penalty(self, kernels: Sequence[torch.Tensor]) -> torch.Tensor | float:
        terms = ((self.config.l1, torch.abs), (self.config.l2, torch.square))
        return sum(weight * size(kernel).sum() for weight, size in terms if weight for kernel in kernels)

    def constrain(self, kernel: torch.Tensor, incoming: Sequence[int]) -> None:
        """In place. `incoming` are the axes along which one unit's weights lie."""
        if self.config.max_norm:
            lengths = torch.linalg.vector_norm(kernel, dim=tuple(incoming), keepdim=True)
            kernel *= (self.config.max_norm / lengths).clamp(max=1)

    def _shaken(self, values: torch.Tensor, size: float) -> torch.Tensor:
        return (
            values + size * torch.randn(values.shape[1:], generator=self.generator, device=self.device)
            if size
            else values
        )

    def _kept(self, values: torch.Tensor, share: float) -> torch.Tensor:
        return torch.rand(values.shape[1:], generator=self.generator, device=self.device) >= share
