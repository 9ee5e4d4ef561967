"""Many dense networks of one shape as a single batched model. No member's arithmetic touches another's."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from ....adapters.torch import activation_module
from ....nn.losses import imputed
from ....nn.network import Network
from ...config import TrainingConfig
from .graphs import Replayed
from .losses import row_losses
from .optimizer import Optimizer
from .regularizers import Regularizers

MEASURED_CELLS = {"cpu": 1 << 19, "cuda": 1 << 26}  # in one layer's values, when only the loss is wanted


class Resident:
    """Rows on the device: equally long parts, each held once. `owners` has the part that each member uses."""

    def __init__(
        self, parts: Sequence[np.ndarray], fills: Sequence[np.ndarray], owners: Sequence[int], device: str
    ) -> None:
        self.count, columns = parts[0].shape
        self.rows = torch.empty((len(parts) * self.count, columns), device=device)
        for place, part, fill in zip(self.rows.split(self.count), parts, fills, strict=True):
            place.copy_(torch.tensor(imputed(part, fill)))
        self.present = None
        if any(np.isnan(part).any() for part in parts):
            self.present = torch.cat([torch.tensor(~np.isnan(part), device=device) for part in parts])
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
    """The members share a config, but for the initialiser and the learning rate. Each is a row of `weights`."""

    def __init__(self, networks: Sequence[Network], config: TrainingConfig, loss: Callable | None = None) -> None:
        """`loss` replaces the config's. It takes outputs, targets and the mask of blanks, and gives each row's loss."""
        self.template = networks[0]
        self.config = config
        self.device = config.known_device
        self.loss = loss or partial(row_losses, config.reconstruction_loss)
        self.regularizers = Regularizers(config)
        self.activations = [activation_module(layer.activation) for layer in self.template.layers]
        if config.loss == "bce":  # which takes logits
            self.activations[-1] = torch.nn.Identity()
        depth = len(self.activations)
        self.code_layer = self.template.architecture.encoder_depth - 1
        self.free_kernels = (depth + 1) // 2 if config.tied else depth  # those that are not another's transpose
        self.shapes = [array.shape for array in self._arrays(self.template)]
        flat = np.array([np.concatenate(self._arrays(network), axis=None) for network in networks])
        # All state is tensors that change in place, so that a step can be replayed.
        self.weights = torch.tensor(flat, device=self.device, requires_grad=True)
        self.optimizer = Optimizer(
            config.optimizer, [self.weights], config.weight_decay, partial(_matrices, self.shapes)
        )
        self.rates = torch.zeros((len(flat), 1), device=self.device)
        self.total = torch.zeros(len(flat), dtype=torch.float64, device=self.device)
        self.replays: dict[tuple[Resident, int], Replayed] = {}

    def epoch(self, rows: Resident, orders: np.ndarray, batch_size: int, rates: Sequence[float]) -> np.ndarray:
        """Each member's mean loss before its batches' updates, with noise and without penalties."""
        self.rates.copy_(torch.tensor(rates)[:, None])
        self.total.zero_()
        for indices in rows.indices(orders).split(batch_size, dim=1):
            if self.device == "cpu":
                self._step(rows, indices)
            else:
                self._replay(rows, indices)
            self.optimizer.end_step()
        return self.total.numpy(force=True) / orders.shape[1]

    def losses(self, rows: Resident) -> np.ndarray:
        widest = max(self.template.architecture.widths)
        size = max(MEASURED_CELLS[self.device] // len(self.weights) // widest, 32)
        places = torch.arange(rows.count, device=self.device) + rows.count * rows.owners[:, None]
        total = torch.zeros_like(self.total)
        with torch.no_grad():
            for indices in places.split(size, dim=1):
                losses, _ = self._forward(rows, indices, training=False)
                total += losses.sum(1, dtype=torch.float64)
        return total.numpy(force=True) / rows.count

    def network(self, member: int) -> Network:
        arrays = []
        for kernel, bias in zip(*self._layers(self.weights[member, None].detach().cpu()), strict=True):
            arrays += [kernel[0].numpy(), bias[0, 0].numpy()]
        return self.template.with_arrays(arrays)

    def _arrays(self, network: Network) -> list[np.ndarray]:
        """For each layer its bias, as the row above any kernel of its own."""
        return [
            np.vstack([layer.bias, layer.kernel]) if at < self.free_kernels else layer.bias[None]
            for at, layer in enumerate(network.layers)
        ]

    def _layers(self, weights: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """Each layer's kernels and biases, as views of the flat weights."""
        shapes = []
        for rows, columns in self.shapes:
            shapes += [(1, columns), (rows - 1, columns)]
        parts = _matrices(shapes, weights)
        biases = parts[::2]
        kernels = parts[1::2][: self.free_kernels]
        mirrored = kernels[: len(biases) - self.free_kernels]
        return kernels + [kernel.mT for kernel in reversed(mirrored)], biases

    def _forward(
        self, rows: Resident, indices: torch.Tensor, training: bool
    ) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The rows' losses, and the sum of the members' penalties."""
        regularizers = self.regularizers
        kernels, biases = self._layers(self.weights)
        targets, present = rows.take(indices)
        values = regularizers.corrupted(targets) if training else targets
        penalty = regularizers.weight_penalty(kernels[: self.free_kernels]) if training else 0.0
        for at, (kernel, bias, activation) in enumerate(zip(kernels, biases, self.activations, strict=True)):
            sums = torch.baddbmm(bias, values, kernel)
            if training and at == self.code_layer:
                values = activation(regularizers.code_sums(sums))
                penalty = penalty + regularizers.code_penalty(values)
            else:
                values = activation(sums)
            if training and self._has_dropout(at):
                values = regularizers.dropped(values)
        return self.loss(values, targets, present), penalty

    def _has_dropout(self, layer: int) -> bool:
        """Every hidden layer has, but for a code that lies between others."""
        hidden_layers = len(self.activations) - 1
        return layer < hidden_layers and (layer != self.code_layer or hidden_layers == 1)

    def _step(self, rows: Resident, indices: torch.Tensor) -> None:
        losses, penalty = self._forward(rows, indices, training=True)
        gradients = torch.autograd.grad(losses.sum() / indices.shape[1] + penalty, self.weights)
        self.optimizer.step(gradients, self.rates)
        self.total += losses.detach().sum(1)
        if self.config.max_norm:
            kernels, _ = self._layers(self.weights.detach())
            for kernel in kernels:
                self.regularizers.constrain(kernel, incoming=[1])

    def _replay(self, rows: Resident, indices: torch.Tensor) -> None:
        key = (rows, indices.shape[1])
        if key not in self.replays:
            self.replays[key] = Replayed(self.regularizers.generator)
        self.replays[key](partial(self._step, rows), indices)


def _matrices(shapes: Sequence[tuple[int, ...]], flat: torch.Tensor) -> list[torch.Tensor]:
    """Views of a row for each member, cut into these shapes."""
    pieces = flat.split([rows * columns for rows, columns in shapes], dim=1)
    return [piece.unflatten(1, shape) for piece, shape in zip(pieces, shapes, strict=True)]


class DenseEngine:
    """A stack of one."""

    def __init__(self, network: Network, config: TrainingConfig, fill: np.ndarray) -> None:
        self.stack = Stack([network], config)
        self.fill = fill
        self.held: dict[int, tuple[np.ndarray, Resident]] = {}  # holding an array keeps its id its own

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        return float(self.stack.epoch(self._resident(rows), order[None], batch_size, [rate])[0])

    def loss(self, rows: np.ndarray) -> float:
        return float(self.stack.losses(self._resident(rows))[0])

    def weights(self) -> Network:
        return self.stack.network(0)

    def _resident(self, rows: np.ndarray) -> Resident:
        if id(rows) not in self.held:
            self.held[id(rows)] = (rows, Resident([rows], [self.fill], [0], self.stack.device))
        return self.held[id(rows)][1]
