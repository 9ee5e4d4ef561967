"""From a network that was trained on windows to the model of the log."""

import numpy as np
from threadpoolctl import threadpool_limits

from ...data.logs import Log
from ...data.splits import Split
from ...features.encoder import Encoder
from ...nn.network import Network
from ..contamination import Contamination
from ..drift import Baseline
from ..imputer import MOST_FEATURES, Imputer
from ..model import Assessment
from ..packaging import require_variety
from ..threshold import NormalScores
from .fitting import fit_series_detector
from .model import SeriesModel


def package_log(
    network: Network, split: Split, log: Log, quantile: float, contamination: Contamination, is_refitted: bool = True
) -> SeriesModel:
    """Unless it `is_refitted` to all the rows, the model knows only the earlier ones, and the later can judge it."""
    rows = log.sample.rows
    require_variety(rows, log.table.name)
    with threadpool_limits(1):
        rng = np.random.default_rng(0)
        detector = fit_series_detector(log, network, split.scaler, bool(contamination.allowed_for), is_refitted, rng)
        imputer = Imputer.fit(rows, log.scaler.fill) if rows.shape[1] <= MOST_FEATURES else None
    baseline = Baseline.fit(rows, log.scaler.fill)
    model = SeriesModel(Encoder(log.schema, log.scaler), network, detector, baseline, quantile, imputer)
    if contamination.share:
        scores = assess_windows(model, log, np.arange(len(log.taught))).score
        model = model.with_threshold(NormalScores.exactly(scores[~np.isnan(scores)]), 1 - contamination.share)
    return model


def assess_windows(model: SeriesModel, log: Log, index: np.ndarray) -> Assessment:
    """Of the rows with which these of a log's windows end."""
    return model.assess_among(log.table.rows, log.table.stamps, log.places[log.sampled[log.taught[index]]])
