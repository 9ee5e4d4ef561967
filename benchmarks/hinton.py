"""Hinton and Salakhutdinov's deep autoencoder on MNIST: the squared error for each test image, from several starts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from tables import markdown

from straddled.analysis.baselines import pca_network
from straddled.data.loading import load
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.training.config import TrainingConfig
from straddled.training.loop import fit

SETTINGS = {
    "layers": (1000, 500, 250, 30, 250, 500, 1000),
    "code_activation": "linear",
    "loss": "bce",
    "optimizer": "adam",
    "learning_rate": 0.001,
    "schedule": "cosine",
    "batch_size": 128,
}
# The start, the hidden units and the epochs of fine-tuning.
ROWS = [(name, "sigmoid", 20) for name in ("rbm", "random_normal", "straddled", "pca")]
ROWS += [("rbm", "relu", 60), ("pca", "elu", 60)]


def main():
    images = replace(load("mnist"), labels=None)
    train, test = (replace(images, rows=part) for part in np.split(images.rows, [60_000]))
    rows = split(replace(train, validation=test), "minmax", 0)

    def error(network):
        return f"{np.square(network(rows.validation) - rows.validation).sum(axis=1).mean():.2f}"

    table = [{"start": "PCA", "units": "", "epochs": "", "before": "", "after": error(pca_network(rows, 30))}]
    for name, activation, epochs in ROWS:
        result = fit(TrainingConfig(resolve(name), activation=activation, epochs=epochs, **SETTINGS), rows)
        start, whole = result.history.seconds[[0, -1]]
        found = {"before": error(result.initial), "after": error(result.network)}
        seconds = {"start's seconds": f"{start:.0f}", "all seconds": f"{whole:.0f}"}
        table.append({"start": name, "units": activation, "epochs": str(epochs), **found, **seconds})
        print(table[-1], flush=True)
    print(markdown(pd.DataFrame(table).fillna("")))


if __name__ == "__main__":
    main()
