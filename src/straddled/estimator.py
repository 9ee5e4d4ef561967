"""The autoencoder as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .core.errors import StraddledError
from .core.options import options_of
from .data.dataset import Dataset
from .detection.model import DEFAULT_QUANTILE, check_quantile
from .detection.outputs import predictions, rows_of
from .detection.packaging import package
from .features.columns import numbered
from .io.columns import Column
from .training.config import TrainingConfig
from .training.devices import device_for
from .training.loop import fit
from .training.presets import config_for
from .training.tasks import TrainingTask


class Autoencoder(ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin, BaseEstimator):
    """Compresses rows and finds the odd ones.

    The parameters are the options of `straddled train`, and None leaves one to the preset. Blanks are NaN.
    Of a DataFrame the numeric columns are used, but for counters, ids and times, and are found again by name.
    A fifth of the rows is held out, to stop the training and to set the threshold.

    After fitting, `model_` is the model and `history_` the losses of each epoch.
    """

    def __init__(
        self,
        initializer: Any = None,
        *,
        layers: tuple[int, ...] | None = None,
        activation: str | None = None,
        output: str | None = None,
        scale: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        batch_size: int | str | None = None,
        epochs: int | None = None,
        patience: int | str | None = None,
        engine: str | None = None,
        device: str | None = None,
        code_activation: str | None = None,
        schedule: str | None = None,
        noise: float | None = None,
        masking: float | None = None,
        dropout: float | None = None,
        code_noise: float | None = None,
        code_l1: float | None = None,
        l1: float | None = None,
        l2: float | None = None,
        max_norm: float | None = None,
        tied: bool | None = None,
        preset: str = "practical",
        quantile: float = DEFAULT_QUANTILE,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any = None) -> Self:
        self._by_name = isinstance(X, pd.DataFrame)
        X = _features(X) if self._by_name else X
        rows = self._validated(X, reset=True, ensure_min_samples=2)
        columns = tuple(map(str, X.columns)) if isinstance(X, pd.DataFrame) else numbered(rows.shape[1])
        data = Dataset("X", rows, columns)
        task = TrainingTask(self._config(data))
        task.check(data)
        check_quantile(self.quantile)
        split = task.split(data)
        split = replace(split, tuning=split.validation)  # nothing is reported, so one held-out part serves
        result = fit(task.config, split, cores=effective_n_jobs(self.n_jobs))
        if result.status == "diverged":
            raise StraddledError(
                f"Training diverged at learning_rate={task.config.learning_rate}. {task.config.cure_for_divergence}"
            )
        self.model_ = package(result, split, data, self.quantile)
        self.history_ = pd.DataFrame(result.history).drop(columns="tuning_loss")
        self._n_features_out = result.network.architecture.code_width
        return self

    @property
    def offset_(self) -> float:
        """The threshold on `score_samples`. It follows `quantile`, with no need to fit again."""
        return -self.model_.threshold(self.quantile)

    def transform(self, X: Any) -> np.ndarray:
        """The codes."""
        rows = self._rows(X)
        return self.model_.assess(rows).codes

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Reconstructions of the codes, in the data's own units."""
        check_is_fitted(self)
        codes = check_array(X, ensure_all_finite="allow-nan")
        if codes.shape[1] != self._n_features_out:
            raise StraddledError(f"A code has {self._n_features_out} values, got {codes.shape[1]}.")
        return self.model_.decode(codes)

    def score_samples(self, X: Any) -> np.ndarray:
        """Higher is more normal, as elsewhere in scikit-learn."""
        rows = self._rows(X)
        return -self.model_.assess(rows).score

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an outlier, and otherwise 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> pd.DataFrame:
        """What `straddled predict` gives for each row: error, score, flag, worst column and code."""
        rows = self._rows(X)
        table = predictions(self.model_, rows, self.quantile)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _config(self, data: Dataset) -> TrainingConfig:
        given = {
            name: option.parse(value) if isinstance(value, str) else tuple(value) if isinstance(value, list) else value
            for name, option in options_of(TrainingConfig).items()
            if (value := getattr(self, name, None)) is not None
        }
        seed = self.random_state
        seed = seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)
        config = config_for(data, self.initializer, self.preset, seed=seed, **given)
        return replace(config, device=device_for(config, data.shape))

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self._by_name and isinstance(X, pd.DataFrame):
            wanted = set(self.model_.columns)
            return rows_of(self.model_, X.apply(lambda cells: _numbers(cells) if str(cells.name) in wanted else cells))
        return self._validated(X, reset=False)

    def _validated(self, X: Any, **checks: Any) -> np.ndarray:
        return validate_data(
            self, X, dtype=[np.float64, np.float32], order="C", ensure_all_finite="allow-nan", **checks
        )


def _numbers(cells: pd.Series) -> pd.Series:
    """With NaN for any cell that holds something else."""
    if cells.dtype.kind in "iuf":
        return cells
    return pd.to_numeric(cells.astype(str), errors="coerce")


def _features(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that `straddled train` would use."""
    used = {}
    for name, cells in frame.items():
        values = _numbers(cells).to_numpy(float, na_value=np.nan)
        numbers = int(np.isfinite(values).sum())
        column = Column(str(name), [values], numbers, strays=cells.count() - numbers)
        if not (column.why_not_numeric() or column.why_not_measured()):
            used[name] = values
    if not used:
        raise StraddledError("The DataFrame has only text, dates, counters or ids. Pass an array to use any numbers.")
    return pd.DataFrame(used)
