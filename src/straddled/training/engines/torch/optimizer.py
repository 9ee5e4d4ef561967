"""Applies one of our optimisers' rules to tensors."""

from collections.abc import Callable, Sequence

import torch

from ....nn.soap import Basis
from ... import rotation
from ...optimizers import OPTIMIZERS

Matrices = Callable[[torch.Tensor], list[torch.Tensor]]


def one_matrix(tensor: torch.Tensor) -> list[torch.Tensor]:
    """A module's parameter, with a row for each input and a column for each unit. A bias is one row."""
    return [tensor.view(len(torch.atleast_1d(tensor)), -1).T]


class Optimizer:
    """All that `step` changes is tensors, and in place, so that it can be recorded and replayed."""

    def __init__(
        self, name: str, weights: Sequence[torch.Tensor], weight_decay: float = 0.0, matrices: Matrices = one_matrix
    ) -> None:
        """`matrices` gives the views of a contiguous tensor that a rotating rule takes as one layer each."""
        self.rule = OPTIMIZERS[name]
        self.weight_decay = weight_decay
        self.matrices = matrices
        self.weights = [tensor.detach() for tensor in weights]
        self.moments = [(tensor.new_zeros(tensor.shape), tensor.new_zeros(tensor.shape)) for tensor in self.weights]
        self.bases = [self._bases(first) if self.rule.rotates else [] for first, _ in self.moments]
        self.steps = torch.zeros((), dtype=torch.float64, device=weights[0].device)
        self.ended_steps = 0

    def step(self, gradients: Sequence[torch.Tensor | None], rate: torch.Tensor | float) -> None:
        """A tensor of rates gives each member of a stack its own. A weight with no gradient was not used."""
        self.steps += 1
        size = torch.as_tensor(rate * self.rule.correction(self.steps))
        for weights, gradient, moments, bases in zip(self.weights, gradients, self.moments, self.bases, strict=True):
            if gradient is None:
                continue
            if bases:
                direction = self._rotated_direction(gradient.to_dense(), moments, bases)
            else:
                direction = self._direction(gradient.to_dense(), moments)
            if self.weight_decay:
                weights.mul_(1 - rate * self.weight_decay)
            weights.addcmul_(direction, size, value=-1)

    def end_step(self) -> None:
        """After each step, and outside any recording of it: turn the bases when that is due."""
        is_due = rotation.next_turn(self.ended_steps) == self.ended_steps + 1
        self.ended_steps += 1
        if not (is_due and self.rule.rotates):
            return
        for moments, bases in zip(self.moments, self.bases, strict=True):
            firsts, seconds = map(self.matrices, moments)
            for layer, basis in bases:
                rotation.turn(basis, firsts[layer], seconds[layer], torch.linalg.qr)

    def _direction(self, gradient: torch.Tensor, moments: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        first, second = moments
        direction, new_first, new_second = self.rule.update(gradient, first, second)
        first.copy_(new_first)
        second.copy_(new_second)
        return direction

    def _rotated_direction(
        self, gradient: torch.Tensor, moments: tuple[torch.Tensor, torch.Tensor], bases: list[tuple[int, Basis]]
    ) -> torch.Tensor:
        gradient = gradient.clone(memory_format=torch.contiguous_format)
        observed = self.matrices(gradient * rotation.is_observed(self.steps))  # a recording cannot branch
        rotated = self.matrices(gradient)
        for layer, basis in bases:
            basis.observe(observed[layer])
            basis.rotate(rotated[layer])
        direction = self._direction(gradient, moments)
        rotated = self.matrices(direction)
        for layer, basis in bases:
            basis.rotate_back(rotated[layer])
        return direction

    def _bases(self, tensor: torch.Tensor) -> list[tuple[int, Basis]]:
        """Each with the place of its matrix."""
        bases = []
        for layer, matrix in enumerate(self.matrices(tensor)):
            for span in rotation.spans(matrix.shape[-2]):
                identity = torch.diag_embed(matrix.new_ones((*matrix.shape[:-2], span.stop - span.start)))
                bases.append((layer, Basis(0, span, torch.zeros_like(identity), identity)))
        return bases
