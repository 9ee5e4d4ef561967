"""Applies one of our optimisers' rules to tensors."""

from collections.abc import Sequence

import torch

from ...optimizers import OPTIMIZERS


class Optimizer:
    """All its state is tensors that change in place, so that a step can be recorded and replayed."""

    def __init__(self, name: str, weights: Sequence[torch.Tensor]) -> None:
        self.rule = OPTIMIZERS[name]
        self.weights = [tensor.detach() for tensor in weights]
        self.moments = [(torch.zeros_like(tensor), torch.zeros_like(tensor)) for tensor in self.weights]
        self.steps = torch.zeros((), dtype=torch.float64, device=weights[0].device)

    def step(self, gradients: Sequence[torch.Tensor | None], rate: torch.Tensor | float) -> None:
        """A tensor of rates gives each member of a stack its own. A weight with no gradient was not used."""
        self.steps += 1
        size = torch.as_tensor(rate * self.rule.correction(self.steps))
        for weights, gradient, (first, second) in zip(self.weights, gradients, self.moments, strict=True):
            if gradient is None:
                continue
            direction, new_first, new_second = self.rule.update(gradient.to_dense(), first, second)
            first.copy_(new_first)
            second.copy_(new_second)
            weights.addcmul_(direction, size, value=-1)
