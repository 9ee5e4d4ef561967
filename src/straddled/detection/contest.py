"""Whether a new model has earned the champion's place."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..analysis.gains import Interval, auroc_gain, mean_gain
from ..core.errors import listing
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.groups import fingerprints
from ..nn.losses import row_losses
from .labels import anomaly_class, label_text
from .model import Assessment, Model

FEWEST_ROWS = 10


class Contestant(NamedTuple):
    model: Model
    data: Dataset  # the same rows for both, in each one's own columns
    seen: np.ndarray  # fingerprints of the rows that it trained on
    usual: str  # their commonest label


def judge(new: Contestant, champion: Contestant) -> tuple[bool, str]:
    """Whether the new model is better, by more than its noise, on the rows that neither has seen; and why."""
    fresh = np.intersect1d(_unseen_rows(new), _unseen_rows(champion))
    if len(fresh) < FEWEST_ROWS:
        return False, (
            f"only {len(fresh)} rows of {new.data.name} are new to both models, and judging takes {FEWEST_ROWS}. "
            f"Give {spelled('validation')} rows that neither trained on"
        )
    where = f"on the {len(fresh):,} rows of {new.data.name} that neither trained on"
    ours = _assess(new, fresh)
    theirs = _assess(champion, fresh)

    if new.data.labels is not None:
        labels = new.data.labels[fresh]
        anomaly = anomaly_class(new.data.labels, new.usual or champion.usual)
        is_scored = ~np.isnan(ours.score + theirs.score)
        is_judged = is_scored & pd.Series(labels).replace("", None).notna().to_numpy()
        is_anomaly = labels[is_judged] == anomaly
        if is_anomaly.any() and not is_anomaly.all():
            our_auroc, their_auroc, gain = auroc_gain(ours.score[is_judged], theirs.score[is_judged], is_anomaly)
            sought = f"for {new.data.label_name} = {label_text(anomaly)}"
            figures = f"its AUROC is {our_auroc:.4f} and the champion's {their_auroc:.4f}, {sought} {where}"
            return _verdict(figures, gain)

    if new.model.schema.clock or champion.model.schema.clock:
        return False, f"the errors of windows cannot be compared, so only a binary {spelled('label')} can judge them"
    different = sorted(set(new.model.schema.features) ^ set(champion.model.schema.features))
    if different:
        remedy = f"only a binary {spelled('label')} can compare them"
        return False, f"the models differ in the columns {listing(different)}, so {remedy}"
    width = ours.codes.shape[1]
    limit = theirs.codes.shape[1]
    if width > limit:
        return False, f"its code has {width} values and the champion's {limit}, so a lower error would prove nothing"
    our_errors = _errors(new.model, ours.codes, champion, fresh)
    their_errors = _errors(champion.model, theirs.codes, champion, fresh)
    figures = f"its error is {our_errors.mean():.5g} and the champion's {their_errors.mean():.5g}, {where}"
    return _verdict(figures, mean_gain(their_errors - our_errors))


def _verdict(figures: str, gain: Interval) -> tuple[bool, str]:
    is_within_noise = gain.low <= 0 < gain.high
    doubt = ", which may be no gain at all" if is_within_noise else ""
    return gain.low > 0, f"{figures}; the 95% interval of its gain is {gain.low:.2g} to {gain.high:.2g}{doubt}"


def _unseen_rows(contestant: Contestant) -> np.ndarray:
    """The indices of the rows that have a value and that it did not train on."""
    data = contestant.data
    hashes = fingerprints(data.rows, contestant.model.schema.features)
    return data.usable[~np.isin(hashes[data.usable], contestant.seen)]


def _assess(contestant: Contestant, index: np.ndarray) -> Assessment:
    return contestant.model.assess_among(contestant.data.rows, contestant.data.stamps, index)


def _errors(model: Model, codes: np.ndarray, champion: Contestant, index: np.ndarray) -> np.ndarray:
    """A model's RMSE on each of these rows, in the champion's scaled units."""
    places = {name: place for place, name in enumerate(model.schema.features)}
    order = [places[name] for name in champion.model.schema.features]
    scaler = champion.model.scaler
    outputs = scaler.scale(model.scaler.unscale(model.network.decode(codes))[:, order])
    targets = scaler.scale(champion.data.rows, index)
    return row_losses("rmse", outputs, targets)
