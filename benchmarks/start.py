"""The pca start before any training, and under the paper's SGD. Rows are those that the leaderboard reports on."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from tables import layers_for, markdown, real_tables

from straddled.data.loading import load
from straddled.data.splits import set_aside, split
from straddled.initializers.registry import resolve
from straddled.nn.losses import imputed, row_losses
from straddled.training.config import TrainingConfig
from straddled.training.loop import fit

PCA_START, GLOROT = resolve("pca"), resolve("glorot_uniform")
SEEDS = 3


def untrained(name, batch_size):
    rows = split(set_aside(load(name), 0), "minmax", 0)
    runs = [fit(TrainingConfig(PCA_START, batch_size=batch_size, epochs=20), rows, run).history for run in range(SEEDS)]
    start, epoch = np.mean([[run.seconds[0], np.median(np.diff(run.seconds))] for run in runs], axis=0)
    losses = ", ".join(f"{run.val_loss[0]:.4f}" for run in runs)
    print(f"{name}: validation losses {losses}, in {start:.2f} s, which is {start / epoch:.1f} epochs")


def on_table(data):
    rows, layers = split(set_aside(data, 0), "minmax", 0), layers_for(data)
    fitted = imputed(rows.train, rows.scaler.fill)
    pca = PCA(layers[1], svd_solver="full").fit(fitted.astype(float))
    level = row_losses("rmse", pca.inverse_transform(pca.transform(fitted)), fitted).mean()
    starts = [
        fit(TrainingConfig(PCA_START, layers, output="linear", epochs=0), rows, run).initial for run in range(SEEDS)
    ]
    row = {"data": data.name, "linear / PCA": max(row_losses("rmse", s(fitted), fitted).mean() for s in starts) / level}
    for title, batch_size in (("full batch", None), ("batch 64", 64), ("batch 16", 16)):
        ours, theirs = (
            [fit(TrainingConfig(start, layers, batch_size=batch_size, epochs=100), rows, run) for run in range(SEEDS)]
            for start in (PCA_START, GLOROT)
        )
        ratios = [a.kept.val_loss / b.kept.val_loss for a, b in zip(ours, theirs, strict=True)]
        row[f"SGD / Glorot, {title}"] = max(ratios)
        row["diverged"] = row.pop("diverged", 0) + sum(result.status == "diverged" for result in ours)
    return row


if __name__ == "__main__":
    untrained("synthetic", None)
    untrained("mnist", 256)
    print(f"\nThe worst of {SEEDS} seeds:")
    print(markdown(pd.DataFrame(map(on_table, real_tables())).set_index("data").round(2).astype(object).reset_index()))
