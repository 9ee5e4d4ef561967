"""The PyTorch engine: stock modules, optimisers and autograd."""

import numpy as np
import torch
from torch.nn import functional

from ...adapters.torch import to_torch
from ...core.losses import RMSE_FLOOR, imputed
from ...core.network import Network, blocks
from ..blueprint import Snapshot
from ..recipe import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, Recipe


class TorchEngine:
    def __init__(self, network: Network | Snapshot, recipe: Recipe, fill: np.ndarray) -> None:
        self.template, self.recipe = network, recipe
        self.device = "cuda" if recipe.device == "cuda" else "cpu"
        self.module = (to_torch(network) if isinstance(network, Network) else network.model()).to(self.device)
        self.packing = None if isinstance(network, Network) else network.blueprint.packing
        self.fill = fill
        self.steps = 0
        weights, rate = self.module.parameters(), recipe.learning_rate
        self.optimizer = (
            torch.optim.Adam(weights, rate, ADAM_BETAS)
            if recipe.optimizer == "adam"
            else torch.optim.SGD(weights, rate, momentum=MOMENTUM if recipe.optimizer == "momentum" else 0)
        )

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int) -> float:
        self.module.train()
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for start in range(0, len(order), batch_size):
            losses = self._row_losses(rows[order[start : start + batch_size]])
            self.optimizer.zero_grad()
            losses.mean().backward()
            # PyTorch adds Adam's epsilon after the bias correction and Keras before it. This makes them agree.
            self.steps += 1
            self.optimizer.param_groups[0]["eps"] = ADAM_EPSILON / (1 - ADAM_BETAS[1] ** self.steps) ** 0.5
            self.optimizer.step()
            total += losses.detach().sum()
        return total.item() / len(order)

    def loss(self, rows: np.ndarray) -> float:
        self.module.eval()
        with torch.no_grad():
            return sum(self._row_losses(rows[at]).sum().item() for at in blocks(*rows.shape)) / len(rows)

    def network(self) -> Network | Snapshot:
        if isinstance(self.template, Snapshot):
            return Snapshot.of(self.template.blueprint, self.module)
        return self.template.with_arrays([weight.numpy(force=True).T for weight in self.module.parameters()])

    def _row_losses(self, rows: np.ndarray) -> torch.Tensor:
        pair = self.packing.unpack(rows) if self.packing else (imputed(rows, self.fill), rows)
        inputs, targets = (torch.from_numpy(part).to(self.device) for part in pair)
        loss = self.recipe.loss
        if callable(loss):
            return loss(self.module(inputs), targets).mean().expand(len(rows))
        if loss == "cross_entropy":
            return functional.cross_entropy(self.module(inputs), targets, reduction="none")
        present, targets = ~targets.isnan(), targets.nan_to_num().float()
        if loss != "bce":
            cells = (self.module(inputs).reshape(targets.shape) - targets).square()
        elif isinstance(self.template, Network):  # from the logits, which stay exact where the sigmoid saturates
            cells = functional.binary_cross_entropy_with_logits(self.module[:-1](inputs), targets, reduction="none")
        else:
            chances = self.module(inputs).reshape(targets.shape).clamp(1e-7, 1 - 1e-7)
            cells = -targets * chances.log() - (1 - targets) * (-chances).log1p()
        means = (cells * present).reshape(len(rows), -1).sum(dim=1) / present.reshape(len(rows), -1).sum(dim=1)
        return (means + RMSE_FLOOR).sqrt() if loss == "rmse" else means
