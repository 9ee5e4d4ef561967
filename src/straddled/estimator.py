"""The autoencoder as a scikit-learn estimator: a shell over `train`."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .api.training import train
from .core.errors import StraddledError, listing
from .detection.contamination import AUTO, Contamination
from .detection.model import DEFAULT_QUANTILE
from .features.frames import in_pandas_or_numpy

FEWEST_ROWS = 3  # one to train on, one to stop by and one to validate


class Autoencoder(ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin, BaseEstimator):
    """Compresses rows into a latent space, and finds the odd ones.

    It gives the model that `straddled.train` gives for the same table. It uses every column of an array, and
    picks a DataFrame's as `train` does. Blanks are NaN. A parameter that is None is left to the preset.

    Args:
        initializer: Its name, with any options. By default `pca`.
        layers: The hidden widths, with the latent space in the middle, such as `(64, 8, 64)`.
        activation: The hidden layers' activation, such as `"relu"`.
        output: The output layer's activation: `"linear"` or `"sigmoid"`.
        scale: How each column is scaled: `"robust"`, `"standard"`, `"minmax"` or `"none"`.
        loss: `"rmse"`, `"mse"` or `"bce"`.
        optimizer: `"soap"`, `"adam"`, `"momentum"` or `"sgd"`.
        learning_rate: The step size.
        batch_size: The rows in each step, or `"full"`.
        epochs: The most passes over the training rows.
        patience: The epochs with no gain after which early stopping ends the training, or `"none"`.
        engine: What does the arithmetic: `"auto"`, `"native"`, `"torch"` or `"keras"`.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        code_activation: The latent layer's activation, if it differs from the others'.
        schedule: `"constant"`, or `"cosine"` to lower the learning rate to 0 by the end.
        noise: For denoising, the standard deviation of the noise that is added to scaled inputs.
        masking: For denoising, the share of inputs that are set to 0.
        dropout: The share of hidden units that are dropped.
        code_noise: The standard deviation of noise before a sigmoid latent layer, which makes it binary.
        code_l1: The penalty on the sum of a code's absolute values.
        l1: The penalty on the sum of the kernels' absolute values.
        l2: The penalty on the sum of the kernels' squares.
        weight_decay: Each step shrinks every weight by this times the learning rate, as in AdamW.
        max_norm: The greatest length of a unit's incoming weights.
        tied: Whether the decoder's kernels are the encoder's, transposed.
        categorical: Columns that are categories although they hold numbers: names, or for an array positions.
        time: For a log, its column of times, or `"rows"` if it is in order. Each row is then judged with its past, so
            every later call takes a stretch of the log too.
        window: With `time`, the rows in a window. By default it is chosen from the data.
        group: With `time`, a column that tells machines apart.
        preset: `"practical"` or `"paper"`.
        quantile: The share of new normal rows that `predict` leaves unflagged.
        contamination: `"auto"` fits robustly, in case some rows are anomalies, and 0 says that none is. With a share
            up to 0.5, `predict` flags that share of the training rows, and `quantile` must be left as it is.
        n_jobs: How many cores heavy steps may use; None is one, and -1 is all.
        random_state: The seed, which decides the split, the weights and the batches.

    Attributes:
        model_: The trained model, which can be saved and served.
        history_: The losses of each epoch.
        feature_names_in_: The columns of a DataFrame that are used.
        left_out_: Its other columns, each with the reason, such as `"an identifier"`. `fit` also warns of them.

    Example:
        >>> rows = np.random.default_rng(0).random((200, 6))
        >>> Autoencoder(layers=(16, 2, 16), epochs=2).fit(rows).transform(rows).shape
        (200, 2)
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
        weight_decay: float | None = None,
        max_norm: float | None = None,
        tied: bool | None = None,
        categorical: str | Sequence[str | int] | None = None,
        time: str | Sequence[str] | None = None,
        window: int | None = None,
        group: str | None = None,
        preset: str = "practical",
        quantile: float = DEFAULT_QUANTILE,
        contamination: str | float = AUTO,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.initializer = initializer
        self.layers = layers
        self.activation = activation
        self.output = output
        self.scale = scale
        self.loss = loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.engine = engine
        self.device = device
        self.code_activation = code_activation
        self.schedule = schedule
        self.noise = noise
        self.masking = masking
        self.dropout = dropout
        self.code_noise = code_noise
        self.code_l1 = code_l1
        self.l1 = l1
        self.l2 = l2
        self.weight_decay = weight_decay
        self.max_norm = max_norm
        self.tied = tied
        self.categorical = categorical
        self.time = time
        self.window = window
        self.group = group
        self.preset = preset
        self.quantile = quantile
        self.contamination = contamination
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on `X`, an array or a DataFrame, and return the estimator. `y` is ignored."""
        X = in_pandas_or_numpy(X)
        self._by_name = isinstance(X, pd.DataFrame)
        if not self._by_name:
            X = self._checked(X, reset=True, ensure_min_samples=FEWEST_ROWS)
        options = self._options()
        if (self.categorical is not None or self.time is not None) and not self._by_name:
            options["keep"] = list(range(X.shape[1]))
        result = train(X, **options)
        self.left_out_ = dict(result.data.unused)
        if self.left_out_:
            reasons = listing(f"{name} ({reason})" for name, reason in self.left_out_.items())
            warnings.warn(f"These columns are not features: {reasons}. Drop them to silence this.", stacklevel=2)
        self.model_ = result.model
        self.history_ = result.curves.drop(columns=["initializer", "run"])
        self._n_features_out = self.model_.network.architecture.code_width
        if self._by_name:
            used = [name for name in X.columns if str(name) in self.model_.columns]
            validate_data(self, pd.DataFrame(columns=used or self.model_.columns), skip_check_array=True)
        return self

    @property
    def offset_(self) -> float:
        """The threshold on `score_samples`. It follows `quantile`, with no need to fit again."""
        return -self.model_.threshold(self._quantile)

    def transform(self, X: Any) -> np.ndarray:
        """The place in the latent space of each row of `X`."""
        rows = self._rows(X)
        return self.model_.assess(rows).codes

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The reconstruction of each code in `X`, in the data's own units."""
        check_is_fitted(self)
        codes = check_array(X, ensure_all_finite="allow-nan")
        if codes.shape[1] != self._n_features_out:
            raise StraddledError(f"A code has {self._n_features_out} values, got {codes.shape[1]}.")
        return self.model_.decode(codes)

    def score_samples(self, X: Any) -> np.ndarray:
        """The score of each row of `X`. Higher is more normal, as elsewhere in scikit-learn."""
        rows = self._rows(X)
        return -self.model_.assess(rows).score

    def decision_function(self, X: Any) -> np.ndarray:
        """The score of each row of `X`, shifted to be negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """For each row of `X`, -1 if it is an outlier, and otherwise 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> pd.DataFrame:
        """What `straddled predict` gives for each row of `X`: error, score, flag, worst column and code."""
        rows = self._rows(X)
        table = self.model_.predict(rows, self._quantile)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @property
    def _quantile(self) -> float:
        share = Contamination.parse(self.contamination).share
        return 1 - share if share else self.quantile

    def _options(self) -> dict[str, Any]:
        """The parameters as the keywords of `train`."""
        options = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        seed = options.pop("random_state", None)
        options["seed"] = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        options["jobs"] = effective_n_jobs(options.pop("n_jobs", None))
        return options

    def _rows(self, X: Any) -> Any:
        """A DataFrame's columns go by name if they did in `fit`, and otherwise by position."""
        check_is_fitted(self)
        X = in_pandas_or_numpy(X)
        if self._by_name and isinstance(X, pd.DataFrame):
            return X
        return self._checked(X, reset=False)

    def _checked(self, X: Any, **checks: Any) -> np.ndarray:
        kinds = [np.float64, np.float32]
        return validate_data(self, X, dtype=kinds, order="C", ensure_all_finite="allow-nan", **checks)
