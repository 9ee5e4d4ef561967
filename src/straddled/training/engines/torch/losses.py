"""Reconstruction losses on tensors, with the columns along the last axis."""

import torch
from torch.nn import functional

from ....nn.losses import RMSE_FLOOR


def row_losses(loss: str, outputs: torch.Tensor, targets: torch.Tensor, present: torch.Tensor | None) -> torch.Tensor:
    """For bce the outputs are logits, which stay exact where a sigmoid saturates. `present` marks what is not blank."""
    measure = functional.binary_cross_entropy_with_logits if loss == "bce" else functional.mse_loss
    cells = measure(outputs, targets, reduction="none")
    # A sum's gradient is only a view, where a mean's would be one more pass over all the cells.
    means = cells.sum(-1) / cells.shape[-1] if present is None else (cells * present).sum(-1) / present.sum(-1)
    return (means + RMSE_FLOOR).sqrt() if loss == "rmse" else means
