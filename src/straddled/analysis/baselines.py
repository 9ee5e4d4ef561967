"""What a network has to beat: predicting the column means, and PCA of the same code width."""

import numpy as np

from ..core.seeds import sample
from ..data.splits import Split
from ..nn.activations import Activation
from ..nn.losses import LossName, imputed, mean_loss
from ..nn.network import Layer, Network
from ..nn.principal import principal_axes

PCA_ROWS, PCA_CELLS = 100_000, 50_000_000  # beyond these, PCA is fitted to a sample


def mean_baseline(loss: LossName, rows: np.ndarray, means: np.ndarray) -> float:
    return mean_loss(loss, lambda block: means, rows, means)


def pca_network(split: Split, code_width: int) -> Network:
    """PCA of the training rows, as a linear autoencoder."""
    rng = np.random.default_rng(0)
    most_rows = min(PCA_ROWS, PCA_CELLS // len(split.fill))
    train = imputed(sample(split.train, most_rows, rng), split.fill)
    means = train.mean(axis=0, dtype=float).astype(np.float32)
    axes, _ = principal_axes(train - means, code_width, rng)
    linear = Activation("linear")
    return Network((Layer.of(axes, -means @ axes, linear), Layer.of(axes.T, means, linear)))


def class_shares(split: Split) -> dict[str, float]:
    """The loss and accuracy of a classifier that knows only how common each class is."""
    counts = np.bincount(split.train_classes, minlength=split.classes.max() + 1) + 0.5
    shares = counts / counts.sum()
    return {
        "final_loss": float(-np.log(shares[split.classes]).mean()),
        "accuracy": float((split.classes == counts.argmax()).mean()),
    }
