"""A model's answers as named columns, and the face that it shows to MLflow's pyfunc loader."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from ..features.columns import require_columns
from .model import Model
from .storage import load


def predictions(
    model: Model, rows: np.ndarray, quantile: float | None = None, reconstruct: bool = False
) -> pd.DataFrame:
    """One row for each row given. One with no value at all has no figures, and is not flagged."""
    found = model.assess(rows)
    verdict = {
        "error": found.error,
        "score": found.score,
        "is_anomaly": found.score > model.threshold(quantile),
        "worst_column": np.array([*model.columns, None], object)[found.worst],
    }
    parts = [pd.DataFrame(verdict), pd.DataFrame(found.codes).add_prefix("code_")]
    if reconstruct:
        parts.append(pd.DataFrame(model.decode(found.codes), columns=model.columns).add_prefix("reconstruction_"))
    return pd.concat(parts, axis=1)


def rows_of(model: Model, frame: pd.DataFrame) -> np.ndarray:
    """The model's columns of a DataFrame, as numbers."""
    frame = frame.rename(columns=str)
    frame = frame[require_columns(model.columns, list(frame.columns))]
    for name, kind in frame.dtypes.items():
        if kind.kind not in "biuf":
            try:
                frame = frame.assign(**{name: pd.to_numeric(frame[name].astype(object).where(frame[name].notna()))})
            except (TypeError, ValueError) as error:
                raise StraddledError(f"Column {name!r} must hold numbers or blanks. {error}.") from error
    return np.ascontiguousarray(frame.to_numpy(float, na_value=np.nan))


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        params = params or {}
        table = predictions(
            self.model, rows_of(self.model, frame), params.get("quantile"), params.get("reconstruct", True)
        )
        # MLflow's server would write NaN, which is not JSON.
        table = table.astype(object).where(table.notna(), None) if table.score.hasnans else table
        return table.set_axis(frame.index)


def _load_pyfunc(path: str) -> Served:
    return Served(load(Path(path)))
