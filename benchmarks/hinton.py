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

NETWORK = {"layers": (1000, 500, 250, 30, 250, 500, 1000), "code_activation": "linear", "loss": "bce"}
ADAM = {"optimizer": "adam", "activation": "sigmoid", "learning_rate": 0.001, "batch_size": 128, "epochs": 20}
# SOAP's settings were chosen on the last 5,000 training images.
SOAP = {"optimizer": "soap", "batch_size": 256}
ROWS = [
    ("rbm", ADAM),
    ("rbm", SOAP | {"activation": "sigmoid", "learning_rate": 0.01, "weight_decay": 0.06, "epochs": 18}),
    ("pca", SOAP | {"activation": "elu", "learning_rate": 0.003, "weight_decay": 0.3, "epochs": 8}),
    *((name, ADAM) for name in ("pca", "straddled", "random_normal")),
]


def main():
    images = replace(load("mnist"), labels=None)
    train, test = (replace(images, rows=part) for part in np.split(images.rows, [60_000]))
    rows = split(replace(train, validation=test), "minmax", 0)

    def error(network):
        return f"{np.square(network(rows.validation) - rows.validation).sum(axis=1).mean():.2f}"

    table = []
    for name, settings in ROWS:
        result = fit(TrainingConfig(resolve(name), schedule="cosine", **NETWORK, **settings), rows)
        start, whole = result.history.seconds[[0, -1]]
        found = {"before": error(result.initial), "after": error(result.network)}
        seconds = {"start's seconds": f"{start:.0f}", "all seconds": f"{whole:.0f}"}
        table.append({"start": name, **{key: str(value) for key, value in settings.items()}, **found, **seconds})
        print(table[-1], flush=True)
    table.append({"start": "PCA", "after": error(pca_network(rows, 30))})
    print(markdown(pd.DataFrame(table).fillna("")))


if __name__ == "__main__":
    main()
