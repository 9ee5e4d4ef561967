"""The ways in which one feature of a log can be odd, and a distance for each."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from ...features.scaler import Scaler
from ...features.series.order import places_in_runs
from ...features.series.trail import FARTHEST, MOSTLY, Trail
from ...features.series.windows import SPANS, Windows
from ...nn.losses import imputed
from ...nn.network import Network
from .forecast import REACH, Forecast
from .shapes import Shapes

IMPUTING_STEPS = 3
FAINT = 0.2  # standard deviations: a rhythm too weak to count in full
OPPOSED = 0.98  # a correlation below minus this counts no more
BODY = 1.5  # standard deviations, within which most values lie
STILL = 0.01  # standard deviations: steps too small to count


class Symptom(NamedTuple):
    words: str  # for a report, after the column's name
    least_spread: float  # so that a distance that never varied in training does not count without bound
    follows_level: bool = False  # whether it grows when a feature wanders


SYMPTOMS = {
    "jump": Symptom("is far from what the rows before predict", 0.5),
    "bias": Symptom("keeps missing its forecast on one side", 0.05, follows_level=True),
    "noise": Symptom("is harder to predict than usual", 0.1),
    "level": Symptom("is away from its usual level", 0.05, follows_level=True),
    "shape": Symptom("takes a course that it did not take in training", 0.05, follows_level=True),
    "rhythm": Symptom("is out of its daily or weekly rhythm", 0.05),
    "network": Symptom("does not fit the other columns", 0.12),
    "stuck": Symptom("is stuck at one value", 3),
    "calm": Symptom("varies less than usual", 0.2),
}


class Findings(NamedTuple):
    distances: dict[str, np.ndarray]  # for each symptom, rows by features; 0 where it cannot be judged
    expected: dict[str, np.ndarray]  # for some symptoms, the values that would not have shown it
    residuals: np.ndarray  # of the row itself, in the autoencoder
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class Examiner:
    """Measures every symptom."""

    scaler: Scaler  # from the windows' inputs to the network's
    forecast: Forecast
    shapes: Shapes
    roughness: np.ndarray  # what is usual for each feature

    @classmethod
    def fit(cls, windows: Windows, chosen: np.ndarray, scaler: Scaler, rng: np.random.Generator) -> Self:
        """`chosen` is a mask of the rows to learn from."""
        roughness = np.ma.median(np.ma.masked_invalid(windows.roughness[chosen]), axis=0).filled(0)
        return cls(scaler, Forecast.fit(windows, chosen), Shapes.fit(windows, chosen, rng), roughness)

    def __call__(self, windows: Windows, network: Network) -> Findings:
        half = max(windows.length // 2, 2)
        errors = self.forecast.errors(windows)
        # Clipped, or one spike would raise an alarm for as long as the window.
        tamed = np.where(errors.has_past, np.clip(errors.own, -REACH, REACH), np.nan)
        bias, share = Trail(tamed, windows.ages).mean_and_share(0, half)
        energy = Trail(np.square(tamed), windows.ages).mean(0, half)
        level = windows.trail.mean(0, half, MOSTLY)
        shape, newest = self.shapes.nearest(windows)
        codes, residuals = self._reconstructed(windows, network)
        is_whole = windows.share >= MOSTLY
        misfit = np.sqrt(np.einsum("rfs,rfs->rf", residuals, residuals) / len(SPANS))
        # A network errs more towards the edge of what it was trained on, where the values may still be normal.
        farthest = reduce(np.fmax, np.moveaxis(np.abs(windows.inputs).reshape(residuals.shape), 2, 0))
        misfit /= np.maximum(farthest / BODY, 1)
        distances = {
            "jump": np.abs(errors.joint),
            "bias": np.abs(bias) * share,
            "noise": np.sqrt(energy * share),
            "level": np.abs(level),
            "shape": shape,
            "rhythm": _lost_rhythm(windows),
            "network": np.minimum(misfit, REACH) * is_whole,
            "stuck": np.minimum(places_in_runs(windows.steps != 0), windows.framing.history - 1).astype(float),
            "calm": np.log((self.roughness + STILL) / (windows.roughness + STILL)) * is_whole,
        }
        for each in distances.values():
            np.fmax(each, 0, out=each)  # which also makes 0 of NaN
            each[windows.blank] = 0
        expected = {
            "jump": errors.expected,
            "level": np.zeros_like(level),
            "shape": newest,
            "rhythm": np.zeros_like(level),
            "network": windows.values - residuals[:, :, 0],
        }
        return Findings(distances, expected, residuals[:, :, 0], codes)

    def _reconstructed(self, windows: Windows, network: Network) -> tuple[np.ndarray, np.ndarray]:
        """The codes, and the residuals as rows by features by spans. What is not known has none."""
        inputs = self.scaler.scale(windows.inputs).astype(float)
        is_missing = np.isnan(inputs)
        lacking = np.flatnonzero(is_missing.any(axis=1))
        if len(lacking):
            filled = imputed(inputs[lacking], self.scaler.fill)
            for _ in range(IMPUTING_STEPS):
                filled = imputed(inputs[lacking], network(filled))
            inputs[lacking] = filled
        codes = network.encode(inputs)
        residuals = windows.inputs - self.scaler.unscale(network.decode(codes))
        residuals[is_missing] = 0
        return codes, residuals.reshape(*windows.values.shape, len(SPANS))


def _lost_rhythm(windows: Windows) -> np.ndarray:
    """From the correlation of a window with its rhythm: 0 if they go together, and high if they are opposed."""
    if not windows.framing.rhythms:
        return np.zeros(windows.values.shape)

    def mean(values: np.ndarray) -> np.ndarray:
        return Trail(np.clip(values, -FARTHEST, FARTHEST), windows.ages).mean(0, windows.length, MOSTLY)

    rhythm = np.where(windows.blank, np.nan, windows.rhythm / windows.framing.unit)
    measured = rhythm + windows.values
    rhythm_mean = mean(rhythm)
    measured_mean = rhythm_mean + windows.mean
    rhythm_variance = np.maximum(mean(np.square(rhythm)) - np.square(rhythm_mean), 0)
    measured_variance = np.maximum(mean(np.square(measured)) - np.square(measured_mean), 0)
    covariance = mean(rhythm * measured) - rhythm_mean * measured_mean
    correlation = np.clip(covariance / np.sqrt(rhythm_variance * measured_variance + STILL**4), -OPPOSED, 1)
    return -np.log((1 + correlation) / 2) * rhythm_variance / (rhythm_variance + FAINT**2)
