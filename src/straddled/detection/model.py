"""A trained autoencoder with all that it needs to score rows in their own units."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.blocks import blocks
from ..core.errors import StraddledError
from ..core.seeds import sample
from ..features.columns import PLAIN_FORMAT, FileFormat
from ..features.scaler import Scaler
from ..nn.losses import imputed, row_losses
from ..nn.network import Network
from .scorer import Calibration, Ellipsoid, Prototypes

DEFAULT_QUANTILE = 0.99
FIT_ROWS, FIT_CELLS = 20_000, 4_000_000  # beyond these the scorer is fitted to a sample
IMPUTING_STEPS = 5


class Assessment(NamedTuple):
    """For each row. One with no value at all has NaN throughout, and -1 as its worst column."""

    error: np.ndarray  # the RMSE of its scaled values, blanks aside
    score: np.ndarray  # higher is more anomalous
    worst: np.ndarray  # the index of the column most to blame
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[str, ...]
    scaler: Scaler
    network: Network
    residuals: Ellipsoid
    inputs: Ellipsoid  # names the worst column: the network smears one bad cell over all the residuals
    prototypes: Prototypes
    calibration: Calibration
    quantile: float = DEFAULT_QUANTILE  # the share of held-out rows that are not flagged
    form: FileFormat = PLAIN_FORMAT

    @classmethod
    def fit(
        cls, columns: tuple[str, ...], scaler: Scaler, network: Network, train: np.ndarray, held_out: np.ndarray
    ) -> "Model":
        """Fit the scorer to scaled training rows, and calibrate it on scaled rows that were not trained on."""
        rng, most = np.random.default_rng(0), min(FIT_ROWS, max(FIT_CELLS // len(columns), 500))
        rows, _, outputs = _complete(network, scaler.fill, sample(train, most, rng))
        views = Ellipsoid.fit(rows - outputs, rng), Ellipsoid.fit(rows, rng), Prototypes.fit(rows, rng)
        model = cls(columns, scaler, network, *views, Calibration.fit(np.ones((1, 2))))
        held_out = sample(held_out, FIT_ROWS, rng)
        distances = [model._measure(held_out[at])[0] for at in blocks(*held_out.shape)]
        return replace(model, calibration=Calibration.fit(np.concatenate(distances)))

    def threshold(self, quantile: float | None = None) -> float:
        """The score above which a row is flagged."""
        return self.calibration.threshold(check_quantile(self.quantile if quantile is None else quantile))

    def assess(self, rows: np.ndarray) -> Assessment:
        """Rows are in the table's own units and the order of `columns`, with NaN for blanks."""
        return self.assess_scaled(self._scale(rows))

    def assess_scaled(self, scaled: np.ndarray) -> Assessment:
        count, width = len(scaled), self.network.architecture.code_width
        error, score, codes = np.full(count, np.nan), np.full(count, np.nan), np.full((count, width), np.nan)
        worst = np.full(count, -1)
        for at in blocks(*scaled.shape):
            present = at.start + np.flatnonzero(~np.isnan(scaled[at]).all(axis=1))
            distances, error[present], worst[present], codes[present] = self._measure(scaled[present])
            score[present] = self.calibration.scores(distances)
        return Assessment(error, score, worst, codes)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Reconstructions, in the table's own units."""
        return self.scaler.unscale(self.network.decode(codes))

    def save(self, folder: str | PathLike) -> None:
        from ..tracking.pyfunc import save_model

        save_model(self, Path(folder))

    def _scale(self, rows: np.ndarray) -> np.ndarray:
        if rows.ndim != 2 or rows.shape[1] != len(self.columns):
            raise StraddledError(f"The model takes rows of {len(self.columns)} values, got the shape {rows.shape}.")
        if missing := self.form.missing:
            # In float32, so that a code such as -999.9 matches however the rows were stored.
            rows = np.where(np.isin(rows.astype(np.float32), np.array(missing, np.float32)), np.nan, rows)
        return self.scaler.scale(rows)

    def _measure(self, scaled: np.ndarray) -> tuple[np.ndarray, ...]:
        blank = np.isnan(scaled)
        # In double precision, so that a row gives the same figures alone as in a batch.
        rows, codes, outputs = _complete(self.network, self.scaler.fill, scaled.astype(float))
        residuals, blame = rows - outputs, self.inputs.blame(rows)
        residuals[blank], blame[blank] = 0, -1
        distances = np.column_stack([self.residuals.distances(residuals), self.prototypes.distances(rows)])
        return distances, row_losses("rmse", outputs, scaled), blame.argmax(axis=1), codes


def _complete(network: Network, fill: np.ndarray, scaled: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows with each blank replaced by what the network makes of the rest, their codes and their outputs."""
    rows = imputed(scaled, fill)
    if len(gappy := np.flatnonzero(np.isnan(scaled).any(axis=1))):
        for _ in range(IMPUTING_STEPS):
            rows[gappy] = imputed(scaled[gappy], network(rows[gappy]))
    codes = network.encode(rows)
    return rows, codes, network.decode(codes)


def check_quantile(quantile: float) -> float:
    if not 0 < quantile <= 1:
        raise StraddledError(f"quantile must be above 0 and at most 1, such as 0.99; got {quantile}.")
    return quantile
