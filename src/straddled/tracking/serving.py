"""The face that a model shows to MLflow's pyfunc loader. A copy of this file travels in each saved model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError
from ..detection.answers import ROW_NUMBER
from ..detection.model import Model
from ..detection.requests import check_not_shifted
from ..detection.storage import load


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        params = params or {}
        options = {name: params[name] for name in ("quantile", "reconstruct", "reasons") if name in params}
        top = params.get("top") or None
        try:
            check_not_shifted(self.model, frame)
            answers = self.model.predict(frame.reset_index(drop=True), top=top, **options)
        except StraddledError as error:
            # The server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        positions = answers.index
        if top:  # the server writes no index
            answers.insert(0, ROW_NUMBER, positions + 1)
        answers.index = frame.index[positions]
        if answers.isna().to_numpy().any():  # the server would write NaN, which is not JSON
            return answers.astype(object).where(answers.notna(), None)
        return answers


def _load_pyfunc(path: str) -> Served:
    return Served(load(Path(path)))
