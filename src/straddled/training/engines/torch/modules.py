"""A PyTorch module of any architecture."""

import numpy as np
import torch

from ....adapters.torch import EMBEDDINGS, slots
from ....core.blocks import blocks
from ...config import TrainingConfig
from ...framework import Checkpoint
from ...objective import Objective
from .losses import losses_of_any_shape
from .optimizer import Optimizer
from .regularizers import Regularizers


class ModelEngine:
    def __init__(self, checkpoint: Checkpoint, config: TrainingConfig, fill: np.ndarray) -> None:
        self.checkpoint = checkpoint
        self.config = config
        self.fill = fill
        self.device = config.known_device
        self.module = checkpoint.model().to(self.device)
        self.objective = Objective(checkpoint.trainable.calling, config.loss, torch, losses_of_any_shape)
        self.regularizers = Regularizers(config)
        self.layers = [slot.layer for slot in slots(self.module) if slot.kernel.trainable]
        self.parameters = [weight for weight in self.module.parameters() if weight.requires_grad]
        self.optimizer = Optimizer(config.optimizer, self.parameters, config.weight_decay)
        self.normalizes_batches = any(hasattr(layer, "running_mean") for layer in self.module.modules())

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        self.module.train()
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for batch in self._batches(order, batch_size):
            loss = self._mean_loss(rows[batch])
            penalty = self.regularizers.weight_penalty([layer.weight for layer in self.layers])
            gradients = torch.autograd.grad(loss + penalty, self.parameters, allow_unused=True)
            self.optimizer.step(gradients, rate)
            self.optimizer.end_step()
            if self.config.max_norm:
                self._constrain()
            total += loss.detach().double() * len(batch)
        return total.item() / len(order)

    def loss(self, rows: np.ndarray) -> float:
        self.module.eval()
        with torch.no_grad():
            parts = (rows[at] for at in blocks(*rows.shape))
            return sum(self._mean_loss(part).item() * len(part) for part in parts) / len(rows)

    def weights(self) -> Checkpoint:
        return Checkpoint.of(self.checkpoint.trainable, self.checkpoint.run, self.module)

    def _batches(self, order: np.ndarray, batch_size: int) -> list[np.ndarray]:
        cuts = list(range(batch_size, len(order), batch_size))
        if self.normalizes_batches and cuts and cuts[-1] == len(order) - 1:
            cuts.pop()  # one row has no variance, so it joins the batch before it
        return np.split(order, cuts)

    def _constrain(self) -> None:
        for layer in self.layers:
            has_units_second = getattr(layer, "transposed", False) or isinstance(layer, EMBEDDINGS)
            unit_axis = 1 if has_units_second else 0
            incoming = [axis for axis in range(layer.weight.ndim) if axis != unit_axis]
            self.regularizers.constrain(layer.weight.detach(), incoming)

    def _mean_loss(self, rows: np.ndarray) -> torch.Tensor:
        arrays = self.checkpoint.trainable.inputs_and_targets(rows, self.fill)
        inputs, targets = (torch.tensor(np.ascontiguousarray(array), device=self.device) for array in arrays)
        if self.module.training and inputs.is_floating_point():
            inputs = self.regularizers.corrupted(inputs[None])[0]
        return self.objective(self.module, inputs, targets)
