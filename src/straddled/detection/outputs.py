"""The estimator's way from a table to a model's answers."""

import numpy as np
import pandas as pd

from ..features.columns import with_text_names
from ..features.numbers import NumberReader
from .model import Model


def predictions(model: Model, rows: np.ndarray, quantile: float | None = None) -> pd.DataFrame:
    return model.predict(rows, quantile)


def rows_of(model: Model, frame: pd.DataFrame) -> np.ndarray:
    frame = with_text_names(frame)
    names = model.schema.find(list(frame.columns), "The input")
    return np.ascontiguousarray(model.schema.rows([frame[name] for name in names], NumberReader()))
