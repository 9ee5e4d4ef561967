"""The face that a model shows to MLflow's pyfunc loader. A copy of this file travels in each saved model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError
from ..detection.model import Model
from ..detection.requests import check_not_shifted
from ..detection.storage import load


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        params = params or {}
        try:
            check_not_shifted(self.model, frame)
            answers = self.model.predict(frame, params.get("quantile"), params.get("reconstruct", False))
        except StraddledError as error:
            # The server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        if answers.score.hasnans:  # the server would write NaN, which is not JSON
            return answers.astype(object).where(answers.notna(), None)
        return answers


def _load_pyfunc(path: str) -> Served:
    return Served(load(Path(path)))
