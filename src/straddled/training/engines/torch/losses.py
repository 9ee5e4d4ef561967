"""The losses on tensors, row by row."""

import torch
from torch.nn import functional

from ....nn.losses import RMSE_FLOOR


def row_losses(loss: str, outputs: torch.Tensor, targets: torch.Tensor, present: torch.Tensor | None) -> torch.Tensor:
    """The columns lie along the last axis, and `present` marks those that are not blank.

    For bce the outputs are logits, which stay exact where a sigmoid saturates.
    """
    measure = functional.binary_cross_entropy_with_logits if loss == "bce" else functional.mse_loss
    cells = measure(outputs, targets, reduction="none")
    # A sum's gradient is only a view, where a mean's would be one more pass over all the cells.
    means = cells.sum(-1) / cells.shape[-1] if present is None else (cells * present).sum(-1) / present.sum(-1)
    return (means + RMSE_FLOOR).sqrt() if loss == "rmse" else means


def losses_of_any_shape(loss: str, outputs: torch.Tensor, targets: torch.Tensor, logits: bool = False) -> torch.Tensor:
    """For a whole model's outputs, which under bce are `logits` or else probabilities. A blank target is NaN."""
    if loss == "cross_entropy":
        return functional.cross_entropy(outputs, targets, reduction="none")
    outputs = outputs.reshape(targets.shape).reshape(len(targets), -1)
    targets = targets.reshape(len(targets), -1)
    if loss == "bce" and not logits:
        outputs = outputs.clamp(1e-7, 1 - 1e-7).logit()
    return row_losses(loss, outputs, targets.nan_to_num().float(), ~targets.isnan())
