"""The PyTorch engine: stock modules, optimisers and autograd."""

import numpy as np
import torch

from ...adapters.torch import to_torch
from ...core.losses import RMSE_FLOOR
from ...core.network import Network, blocks
from ..recipe import ADAM_BETAS, ADAM_EPSILON, MOMENTUM, Recipe


class TorchEngine:
    def __init__(self, network: Network, recipe: Recipe, fill: np.ndarray) -> None:
        self.template, self.recipe = network, recipe
        self.device = "cuda" if recipe.device == "cuda" else "cpu"
        self.module = to_torch(network).to(self.device)
        self.fill = torch.tensor(fill, device=self.device)
        self.steps = 0
        weights, rate = self.module.parameters(), recipe.learning_rate
        self.optimizer = (
            torch.optim.Adam(weights, rate, ADAM_BETAS)
            if recipe.optimizer == "adam"
            else torch.optim.SGD(weights, rate, momentum=MOMENTUM if recipe.optimizer == "momentum" else 0)
        )

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int) -> float:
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
        with torch.no_grad():
            return sum(self._row_losses(rows[at]).sum().item() for at in blocks(*rows.shape)) / len(rows)

    def network(self) -> Network:
        return self.template.with_arrays([weight.numpy(force=True).T for weight in self.module.parameters()])

    def _row_losses(self, rows: np.ndarray) -> torch.Tensor:
        batch = torch.from_numpy(rows).to(self.device)
        present = ~batch.isnan()
        batch = torch.where(present, batch, self.fill)
        if self.recipe.loss == "bce":
            logits = self.module[:-1](batch)
            cells = torch.nn.functional.binary_cross_entropy_with_logits(logits, batch, reduction="none")
        else:
            cells = (self.module(batch) - batch).square()
        means = (cells * present).sum(dim=1) / present.sum(dim=1)
        return (means + RMSE_FLOOR).sqrt() if self.recipe.loss == "rmse" else means
