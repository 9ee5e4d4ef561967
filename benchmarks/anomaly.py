"""Anomaly detection beside PyOD, all with their defaults.

Each method trains on half of the normal rows and is tested on the other half and all the anomalies.
"""

import time

import numpy as np
import pandas as pd
from pyod.models.auto_encoder import AutoEncoder
from pyod.models.knn import KNN
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import anomaly_sets, markdown

import straddled

SEEDS = 3
MOST_ROWS = 5000
# How to make each method, and the sign that makes its decision function rise with oddness.
METHODS = {
    "straddled": (lambda seed: straddled.Autoencoder(random_state=seed), -1),
    "PyOD AutoEncoder": (lambda seed: AutoEncoder(random_state=seed, verbose=0), 1),
    "PyOD KNN": (lambda seed: make_pipeline(StandardScaler(), KNN()), 1),
}


def trial(data, seed):
    normal = np.random.default_rng(seed).permutation(np.flatnonzero(data.labels == 0))
    train, test = (half[:MOST_ROWS] for half in np.array_split(normal, 2))
    test = np.concatenate([test, np.flatnonzero(data.labels == 1)])
    for method, (make, sign) in METHODS.items():
        began = time.perf_counter()
        model = make(seed).fit(data.rows[train])
        seconds = time.perf_counter() - began
        auroc = roc_auc_score(data.labels[test], sign * model.decision_function(data.rows[test]))
        yield {"data": data.name.removesuffix(".npz"), "method": method, "AUROC": auroc, "fit seconds": seconds}


def main():
    sets = anomaly_sets()
    list(trial(sets[-1], 0))  # loads every library
    rows = pd.DataFrame([row for data in sets for seed in range(SEEDS) for row in trial(data, seed)])
    table = rows.pivot_table(index="data", columns="method", sort=False)
    table.loc["mean"] = table.mean()
    table.columns = [f"{measure}: {method}" for measure, method in table.columns]
    print(markdown(table.round(3).reset_index()))


if __name__ == "__main__":
    main()
