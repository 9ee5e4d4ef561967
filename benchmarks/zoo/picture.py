"""Reconstructions of validation images before any training."""

import numpy as np

from straddled.reports.figures import figure

from .runs import ZOO, initialize, seed_all
from .trainers import trainer_for

TITLES = {
    "deep_relu": "Dense, a code of 32 (Keras)",
    "keras_example": "Pooling and transposed convolutions (Keras)",
    "torch_vae": "A VAE, a code of 20 (PyTorch)",
    "uva": "Convolutional, a code of 128 (PyTorch)",
}
IMAGES = 8


def untrained(entry, initializer, split):
    seed_all(0)
    model = entry.factory()
    initialize(entry, model, initializer, split.train, 0)
    return trainer_for(entry, model, split.train).evaluate(split.validation[:IMAGES])["reconstruction"]


def side_by_side(images):
    """In 0 to 1: MNIST's digits, or CIFAR's photographs, which come channels first in -1 to 1."""
    if images[0].size == 784:
        return np.hstack(images.reshape(-1, 28, 28))
    return np.hstack((images.transpose(0, 2, 3, 1) + 1) / 2)


def draw(path):
    with figure(path, 10, 4.2) as drawing:
        for axes, (name, title) in zip(drawing.subplots(2, 2).flat, TITLES.items(), strict=True):
            entry = ZOO[name]
            split = entry.data()
            strips = [split.validation[:IMAGES], untrained(entry, "default", split), untrained(entry, "pca", split)]
            panel = np.vstack([side_by_side(strip) for strip in strips])
            axes.imshow(panel, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
            axes.set_title(title, fontsize="medium")
            axes.set_yticks((np.arange(3) + 0.5) * len(panel) / 3, ["input", "default", "pca"])
            axes.set_xticks([])
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
