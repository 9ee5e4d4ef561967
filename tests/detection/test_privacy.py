"""A model holds no training row."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from straddled import StraddledError
from straddled.data.loading import load
from straddled.detection import storage


def stored_points(model, folder, scale="standard"):
    """Every place that the model stores, in the table's own units, and the input example."""
    storage.save(model, folder)
    width = len(model.columns)
    with np.load(folder / "arrays.npz") as arrays:
        centres = arrays["ranges.centres.points"] * arrays["ranges.span"] + arrays["ranges.offset"]
        # The rest are sizes, directions or weights, which in a tiny table equal a row only by chance.
        places = [arrays[name] for name in arrays if name.endswith((".offset", ".mean", ".fill"))]
        standardised = np.vstack([arrays[f"imputer.{name}"] for name in ("mixture.means", "low", "high")])
        places.append(standardised * arrays["imputer.spread"] + arrays["imputer.offset"])
    scaled = np.vstack([centres, *places]).reshape(-1, width)
    maxima = [model.scaler.offset + model.scaler.spread] if scale == "minmax" else []
    return np.vstack([model.scaler.unscale(scaled), model.scaler.offset, *maxima, model.encoder.example])


def closest(points, rows):
    gaps = np.abs(points[:, None] - rows[None]) / np.ptp(rows, axis=0)
    return gaps.max(axis=2).min()


@given(
    count=st.integers(2, 60),
    width=st.integers(1, 5),
    repeats=st.sampled_from([1, 3, 40]),
    shape=st.sampled_from(["scattered", "grid", "line"]),
    scale=st.sampled_from(["standard", "minmax", "none"]),
    seed=st.integers(0, 99),
)
@example(count=2, width=3, repeats=1, shape="scattered", scale="standard", seed=0)
@example(count=3, width=3, repeats=1, shape="line", scale="minmax", seed=0)
def test_nothing_stored_is_a_training_row(tmp_path_factory, fitted, count, width, repeats, shape, scale, seed):
    rng = np.random.default_rng(seed)
    distinct = {
        "scattered": rng.normal(size=(count, width)),
        "grid": rng.integers(4, size=(count, width)),
        "line": np.outer(np.arange(count), np.arange(1, width + 1)),
    }[shape] + 50.0
    assume(np.ptp(distinct, axis=0).all())
    rows = rng.permutation(distinct.repeat(repeats, axis=0))
    model = fitted(load(rows, validation=rows), scale)  # so that every row is trained on
    assert closest(stored_points(model, tmp_path_factory.mktemp("m") / "m", scale), distinct) > 5e-6


def test_no_centre_lies_near_a_row_that_is_often_repeated(fitted, tmp_path):
    distinct = np.random.default_rng(0).normal(size=(30, 6))
    rows = distinct.repeat([300] * 5 + [1] * 25, axis=0)
    assert closest(stored_points(fitted(load(rows)), tmp_path / "m"), distinct) > 0.05


def test_rows_that_are_all_the_same_give_no_model(fitted):
    with pytest.raises(StraddledError, match="all the same"):
        fitted(load(np.tile([1.5, 7, 3], (50, 1))))
