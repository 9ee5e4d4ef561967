"""What a network has to beat: predicting the column means, and PCA of the same code width."""

import numpy as np

from ..core.losses import LossName, imputed, mean_loss
from ..core.principal import principal_axes
from ..core.seeds import sample
from ..data.splits import Split

PCA_ROWS, PCA_CELLS = 100_000, 50_000_000  # beyond these, PCA is fitted to a sample


def mean_baseline(loss: LossName, rows: np.ndarray, means: np.ndarray) -> float:
    return mean_loss(loss, lambda block: means, rows, means)


def baselines(loss: LossName, split: Split, code_width: int) -> dict[str, float]:
    """Both baselines, fitted to the training rows and measured on the validation rows."""
    rng, fill = np.random.default_rng(0), split.scaler.fill
    train = imputed(sample(split.train, min(PCA_ROWS, PCA_CELLS // len(fill)), rng), fill)
    means = train.mean(axis=0, dtype=float).astype(np.float32)
    axes, _ = principal_axes(train - means, code_width, rng)
    return {
        "baseline:mean": mean_baseline(loss, split.validation, means),
        "baseline:pca": mean_loss(loss, lambda rows: (rows - means) @ axes @ axes.T + means, split.validation, fill),
    }
