"""A PyTorch module of any architecture, with stock optimisers."""

import numpy as np
import torch
from torch.nn import functional

from ....adapters.torch import EMBEDDINGS, slots
from ....core.blocks import blocks
from ....nn.losses import imputed
from ...blueprint import Checkpoint
from ...config import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, TrainingConfig
from .losses import row_losses
from .regularizers import Regularizers


class ModuleEngine:
    def __init__(self, checkpoint: Checkpoint, config: TrainingConfig, fill: np.ndarray) -> None:
        self.blueprint, self.config, self.fill = checkpoint.blueprint, config, fill
        self.device = config.known_device
        self.module = checkpoint.model().to(self.device)
        self.regularizers = Regularizers(config)
        self.layers = [slot.layer for slot in slots(self.module) if slot.kernel.trainable]
        self.steps = 0
        weights, rate = self.module.parameters(), config.learning_rate
        self.optimizer = (
            torch.optim.Adam(weights, rate, ADAM_BETAS)
            if config.optimizer == "adam"
            else torch.optim.SGD(weights, rate, momentum=MOMENTUM if config.optimizer == "momentum" else 0)
        )

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        self.module.train()
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for start in range(0, len(order), batch_size):
            losses = self._row_losses(rows[order[start : start + batch_size]])
            self.optimizer.zero_grad()
            (losses.mean() + self.regularizers.weight_penalty([layer.weight for layer in self.layers])).backward()
            # PyTorch adds Adam's epsilon after the bias correction and Keras before it. This makes them agree.
            self.steps += 1
            self.optimizer.param_groups[0] |= {
                "lr": rate,
                "eps": ADAM_EPSILON / (1 - ADAM_BETAS[1] ** self.steps) ** 0.5,
            }
            self.optimizer.step()
            for layer in self.layers:
                units = int(getattr(layer, "transposed", False) or isinstance(layer, EMBEDDINGS))  # their axis
                self.regularizers.constrain(layer.weight.detach(), [a for a in range(layer.weight.ndim) if a != units])
            total += losses.detach().sum()
        return total.item() / len(order)

    def loss(self, rows: np.ndarray) -> float:
        self.module.eval()
        with torch.no_grad():
            return sum(self._row_losses(rows[at]).sum().item() for at in blocks(*rows.shape)) / len(rows)

    def network(self) -> Checkpoint:
        return Checkpoint.of(self.blueprint, self.module)

    def _row_losses(self, rows: np.ndarray) -> torch.Tensor:
        packing, loss = self.blueprint.packing, self.config.loss
        pair = packing.unpack(rows) if packing else (imputed(rows, self.fill), rows)
        inputs, targets = (torch.tensor(part, device=self.device) for part in pair)
        if self.module.training and inputs.is_floating_point():
            inputs = self.regularizers.corrupted(inputs[None])[0]
        outputs = self.module(inputs)
        if callable(loss):
            return loss(outputs, targets).mean().expand(len(rows))
        if loss == "cross_entropy":
            return functional.cross_entropy(outputs, targets, reduction="none")
        outputs, targets = outputs.reshape(targets.shape).reshape(len(rows), -1), targets.reshape(len(rows), -1)
        outputs = outputs.clamp(1e-7, 1 - 1e-7).logit() if loss == "bce" else outputs
        return row_losses(loss, outputs, targets.nan_to_num().float(), ~targets.isnan())
