"""Fitting the detector of a log. The earlier rows teach it, and the later ones show what a normal distance is."""

import math

import numpy as np

from ...data.logs import Log
from ...data.splits import EARLY_SHARE
from ...features.scaler import Scaler
from ...features.series.order import Track, places_in_runs
from ...features.series.windows import Framing, Windows
from ...nn.network import Network
from ..fitting import JUDGED_SHARE
from ..threshold import NormalScores
from .detector import Gauge, SeriesDetector
from .symptoms import SYMPTOMS, Examiner, Findings

TOP = 0.99  # the quantile that is a distance's normal top
PADDING = 0.3  # of a distance's median, added to its spread
SWITCH_TOLERANCE = 10  # a switch or a level is set from outside, so its past says little about it
MARGIN = 2  # see `_with_margin`
PERIODS = 20  # into which the log is cut, to find its faults
USUAL_PERIODS = 0.8
FENCE = 3  # times the top of the usual periods


def fit_series_detector(
    log: Log, network: Network, scaler: Scaler, may_have_faults: bool, is_refitted: bool, rng: np.random.Generator
) -> SeriesDetector:
    """With `is_refitted` it at last learns from the later rows too, and keeps the threshold that they gave."""
    track = log.sample
    is_mature = track.ages >= log.framing.window - 1
    is_early = _early(log.progress, is_mature)
    if may_have_faults:
        track = _without_faults(log, is_mature, network, scaler, rng)

    early_framing = Framing.fit(log.early, log.clock, int(log.framing.window))
    windows = Windows(early_framing, track)
    trial = Examiner.fit(windows, is_mature & is_early, scaler, rng)
    findings = trial(windows, network)
    is_late = is_mature & ~is_early
    gauge = _gauge(findings, windows.blank, is_mature, is_late, log)
    scores = gauge.scores(findings)[is_late]
    normal = NormalScores.of(_with_margin(scores, len(scores) / windows.length))

    present = np.count_nonzero(~np.isnan(log.sample.rows[:, log.schema.firsts]), axis=1)
    fewest_values = np.array(max(math.ceil(JUDGED_SHARE * np.median(present)), 1))
    if not is_refitted:
        return SeriesDetector(early_framing, trial, gauge, normal, fewest_values)
    final = Examiner.fit(Windows(log.framing, track), is_mature, scaler, rng)
    return SeriesDetector(log.framing, final, gauge, normal, fewest_values)


def _early(progress: np.ndarray, is_mature: np.ndarray) -> np.ndarray:
    """A mask. However the rows with whole windows lie, some of them are early and some are late."""
    lowest, highest = np.quantile(progress[is_mature], [0.3, 0.9])
    return progress < np.clip(EARLY_SHARE, lowest, highest)


def _gauge(findings: Findings, blank: np.ndarray, is_mature: np.ndarray, is_late: np.ndarray, log: Log) -> Gauge:
    typical = []
    spread = []
    for name, symptom in SYMPTOMS.items():
        distances = np.where(blank, np.nan, findings.distances[name])
        median, top = _quantiles(distances[is_mature], [0.5, TOP])
        [late_top] = _quantiles(distances[is_late], [TOP])
        tolerance = np.where(log.is_switch, SWITCH_TOLERANCE, 1) * (
            log.framing.tolerance if symptom.follows_level else 1
        )
        typical.append(median)
        spread.append((np.maximum(top, late_top) - median + PADDING * median + symptom.least_spread) * tolerance)
    return Gauge(np.array(typical), np.array(spread))


def _quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Of each column, blanks aside; 0 if it has nothing else."""
    return np.nanquantile(np.where(np.isnan(values).all(axis=0), 0, values), shares, axis=0)


def _with_margin(scores: np.ndarray, windows: float) -> np.ndarray:
    """The later rows are worth only so many windows, and the fewer those are, the less of the normal they show."""
    return np.log1p(np.expm1(scores) * (1 + MARGIN / np.sqrt(windows)))


def _without_faults(
    log: Log, is_mature: np.ndarray, network: Network, scaler: Scaler, rng: np.random.Generator
) -> Track:
    """The sample, with blanks where a feature is far odder than in most periods of the log.

    A fault among the training rows would otherwise be learned as normal. What comes back often is kept.
    """
    windows = Windows(log.framing, log.sample)
    findings = Examiner.fit(windows, is_mature, scaler, rng)(windows, network)
    count = int(np.clip(np.count_nonzero(is_mature) // windows.length, 1, PERIODS))
    periods = np.array_split(np.flatnonzero(is_mature), count)
    is_faulty = np.zeros(windows.blank.shape, bool)
    for name, symptom in SYMPTOMS.items():
        distances = np.where(windows.blank, np.nan, findings.distances[name])
        [median] = _quantiles(distances[is_mature], [0.5])
        [top] = _quantiles(np.array([np.fmax.reduce(distances[period]) for period in periods]), [USUAL_PERIODS])
        spread = top - median + PADDING * median + symptom.least_spread
        is_faulty |= distances > median + FENCE * spread
    is_faulty[:, log.is_switch] = False
    # A fault shows only after it has begun, so the window before each such cell goes too.
    rows_to_next = places_in_runs(is_faulty[::-1])[::-1]
    is_faulty |= (rows_to_next < windows.length) & np.logical_or.accumulate(is_faulty[::-1])[::-1]
    return log.sample._replace(rows=np.where(is_faulty, np.nan, log.sample.rows))
