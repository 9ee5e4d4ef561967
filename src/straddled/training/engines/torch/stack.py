"""Many dense networks of one shape as a single batched model. No member's arithmetic touches another's."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from ....adapters.torch import ACTIVATIONS
from ....nn.losses import imputed
from ....nn.network import Network
from ...config import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, TrainingConfig
from .graphs import Replayed
from .losses import row_losses
from .regularizers import Regularizers

MEASURED_CELLS = {"cpu": 1 << 19, "cuda": 1 << 26}  # in one layer's values, when only the loss is wanted


class Resident:
    """Rows on the device: equally long parts, each held once. `owners` has the part that each member uses."""

    def __init__(
        self, parts: Sequence[np.ndarray], fills: Sequence[np.ndarray], owners: Sequence[int], device: str
    ) -> None:
        self.count, columns = parts[0].shape
        self.rows = torch.empty((len(parts) * self.count, columns), device=device)
        self.present = None
        if any(np.isnan(part).any() for part in parts):
            self.present = torch.cat([torch.tensor(~np.isnan(part), device=device) for part in parts])
        for place, part, fill in zip(self.rows.split(self.count), parts, fills, strict=True):
            place.copy_(torch.tensor(imputed(part, fill)))
        self.owners = torch.tensor(owners, device=device)

    def indices(self, orders: np.ndarray) -> torch.Tensor:
        """From an order for each part to each member's places in `rows`."""
        return torch.tensor(orders, device=self.rows.device)[self.owners] + self.count * self.owners[:, None]

    def take(self, indices: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Those rows, and which of their cells are not blank."""

        def chosen(table: torch.Tensor) -> torch.Tensor:
            return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)

        return chosen(self.rows), None if self.present is None else chosen(self.present)


class Stack:
    """The members share a recipe, but for the start and the learning rate."""

    def __init__(self, networks: Sequence[Network], config: TrainingConfig, loss: Callable | None = None) -> None:
        """`loss` replaces the recipe's. It takes outputs, targets and the mask of blanks, and gives each row's loss."""
        self.template, self.config = networks[0], config
        self.device = config.known_device
        self.loss = loss or partial(row_losses, config.reconstruction_loss)
        self.regularizers = Regularizers(config)
        self.activations = [ACTIVATIONS[layer.activation.name]() for layer in self.template.layers]
        if config.loss == "bce":
            self.activations[-1] = ACTIVATIONS["linear"]()
        depth = len(self.activations)
        self.code = self.template.architecture.encoder_depth - 1
        self.own = (depth + 1) // 2 if config.tied else depth  # kernels that are not another's transpose
        arrays = [[*each.kernels[: self.own], *(layer.bias[None] for layer in each.layers)] for each in networks]
        self.shapes = [array.shape for array in arrays[0]]
        flat = np.array([np.concatenate([array.ravel() for array in member]) for member in arrays])
        self.weights = torch.tensor(flat, device=self.device, requires_grad=True)
        # All state is tensors that change in place, so that a step can be replayed.
        self.first, self.second = torch.zeros((2, *flat.shape), device=self.device)
        self.rates = torch.zeros((len(flat), 1), device=self.device)
        self.steps = torch.zeros((), dtype=torch.float64, device=self.device)
        self.total = torch.zeros(len(flat), dtype=torch.float64, device=self.device)
        self.replays: dict[tuple[Resident, int], Replayed] = {}

    def epoch(self, rows: Resident, orders: np.ndarray, batch_size: int, rates: Sequence[float]) -> np.ndarray:
        """Each member's mean loss before its batches' updates, with noise and without penalties."""
        self.rates.copy_(torch.tensor(rates)[:, None])
        self.total.zero_()
        for indices in rows.indices(orders).split(batch_size, dim=1):
            if self.device == "cpu":
                self._step(rows, indices)
                continue
            if (key := (rows, indices.shape[1])) not in self.replays:
                self.replays[key] = Replayed(self.regularizers.generator)
            self.replays[key](partial(self._step, rows), indices)
        return self.total.numpy(force=True) / orders.shape[1]

    def losses(self, rows: Resident) -> np.ndarray:
        size = max(MEASURED_CELLS[self.device] // len(self.weights) // max(self.template.architecture.widths), 32)
        places = torch.arange(rows.count, device=self.device) + rows.count * rows.owners[:, None]
        with torch.no_grad():
            sums = [
                self._forward(rows, part, False)[0].sum(1, dtype=torch.float64) for part in places.split(size, dim=1)
            ]
        return torch.stack(sums).sum(0).numpy(force=True) / rows.count

    def network(self, member: int) -> Network:
        kernels, biases = self._parts(self.weights[member, None].detach().cpu())
        pairs = zip(kernels, biases, strict=True)
        return self.template.with_arrays([part.numpy() for kernel, bias in pairs for part in (kernel[0], bias[0, 0])])

    def _parts(self, weights: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        pieces = weights.split([rows * columns for rows, columns in self.shapes], dim=1)
        parts = [piece.unflatten(1, shape) for piece, shape in zip(pieces, self.shapes, strict=True)]
        kernels, biases = parts[: self.own], parts[self.own :]
        return kernels + [kernel.mT for kernel in kernels[: len(biases) - self.own][::-1]], biases

    def _forward(
        self, rows: Resident, indices: torch.Tensor, training: bool
    ) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The rows' losses, and the sum of the members' penalties."""
        rules, (kernels, biases) = self.regularizers, self._parts(self.weights)
        targets, present = rows.take(indices)
        values = rules.corrupted(targets) if training else targets
        penalty = rules.weight_penalty(kernels[: self.own]) if training else 0.0
        for at, (kernel, bias, activation) in enumerate(zip(kernels, biases, self.activations, strict=True)):
            sums = torch.baddbmm(bias, values, kernel)
            values = activation(rules.code_sums(sums) if training and at == self.code else sums)
            if training and at == self.code:
                penalty = penalty + rules.code_penalty(values)
            if training and at < len(kernels) - 1 and (at != self.code or len(kernels) == 2):
                values = rules.dropped(values)
        return self.loss(values, targets, present), penalty

    def _step(self, rows: Resident, indices: torch.Tensor) -> None:
        losses, penalty = self._forward(rows, indices, True)
        (direction,) = torch.autograd.grad(losses.sum() / indices.shape[1] + penalty, self.weights)
        # By hand, as PyTorch's optimisers cannot give each member its own rate. The formulas are Keras's.
        weights = self.weights.detach()
        self.total += losses.detach().sum(1)
        if self.config.optimizer == "momentum":
            direction = self.first.mul_(MOMENTUM).add_(direction)
        elif self.config.optimizer == "adam":
            b1, b2 = ADAM_BETAS
            self.steps += 1
            self.first.lerp_(direction, 1 - b1)
            self.second.lerp_(direction.square(), 1 - b2)
            correction = (-(self.steps * math.log(b2)).expm1()).sqrt() / -(self.steps * math.log(b1)).expm1()
            direction = self.first / self.second.sqrt().add_(ADAM_EPSILON) * correction
        weights.addcmul_(direction, self.rates, value=-1)
        for kernel in self._parts(weights)[0] if self.config.max_norm else []:
            self.regularizers.constrain(kernel, incoming=[1])
