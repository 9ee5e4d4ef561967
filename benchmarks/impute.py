"""Filling blanks, beside scikit-learn's imputers. Run with OMP_NUM_THREADS=1; name `errors` or `speed` for one part.

A tenth of the cells are hidden at random, and each method is fitted to the table with those blanks and then fills
them. The error is the RMSE in standard deviations of each column. The peers get standardised columns.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from tables import READINGS, markdown, table

import straddled

HIDDEN_SHARE = 0.1
LONG = 100_000  # rows
WIDE = 200  # columns, beyond which IterativeImputer is given only the nearest, or it takes hours


def hide(rows):
    return np.where(np.random.default_rng(0).random(rows.shape) < HIDDEN_SHARE, np.nan, rows)


def ours(rows):
    return straddled.train(rows, jobs=1).model.impute(rows)


def peers(width):
    nearest = 50 if width > WIDE else None
    return {
        "mean": SimpleImputer().fit_transform,
        "KNNImputer": KNNImputer(weights="distance").fit_transform,
        "IterativeImputer": IterativeImputer(n_nearest_features=nearest, random_state=0).fit_transform,
    }


def errors(name):
    rows = table(name).rows.astype(float)
    rows = rows[~np.isnan(rows).all(axis=1)][:, np.nanstd(rows, axis=0) > 0]
    rows = (rows - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0)
    gappy = hide(rows)
    judged = np.isnan(gappy) & ~np.isnan(rows)
    methods = {"straddled": ours, **peers(rows.shape[1])}
    found = {method: np.sqrt(np.square(fill(gappy) - rows)[judged].mean()) for method, fill in methods.items()}
    return {"data": name, **found}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def speed(width):
    """KNNImputer's time grows with the rows that it fills, so it fills a hundredth of them."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(LONG, 4))
    gappy = hide(np.tanh(causes @ rng.normal(size=(4, width))) + 0.1 * rng.normal(size=(LONG, width)))
    model = straddled.train(gappy, jobs=1).model
    return {
        "columns": width,
        "impute": seconds(lambda: model.impute(gappy)),
        "train and impute": seconds(lambda: ours(gappy)),
        "IterativeImputer": seconds(lambda: peers(width)["IterativeImputer"](gappy)),
        "KNNImputer, estimated": 100 * seconds(lambda: KNNImputer().fit(gappy).transform(gappy[: LONG // 100])),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["errors", "speed"]
    if "errors" in parts:
        print(markdown(pd.DataFrame(map(errors, READINGS)).round(3)), flush=True)
    if "speed" in parts:
        print(markdown(pd.DataFrame(map(speed, [12, 30])).round(2).astype(object)))
