"""Whether a new model has earned the champion's place."""

from typing import NamedTuple

import numpy as np

from ..core.errors import listing
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..nn.losses import row_losses
from .labels import anomaly_class, detection, label_text
from .model import Assessment, Model
from .packaging import fingerprints

FEWEST_ROWS = 10


class Contestant(NamedTuple):
    model: Model
    data: Dataset  # the same rows for both, in each one's own columns
    seen: np.ndarray  # fingerprints of the rows that it trained on
    usual: str  # their commonest label


def judge(new: Contestant, champion: Contestant) -> tuple[bool, str]:
    """Whether the new model is better on the rows that neither has seen, and why."""
    fresh = np.intersect1d(_unseen_rows(new), _unseen_rows(champion))
    if len(fresh) < FEWEST_ROWS:
        return False, (
            f"only {len(fresh)} rows of {new.data.name} are new to both models, and judging takes {FEWEST_ROWS}. "
            f"Give {spelled('validation')} rows that neither trained on"
        )
    where = f"on the {len(fresh):,} rows of {new.data.name} that neither trained on"
    ours = _assess(new, fresh)
    theirs = _assess(champion, fresh)

    labels = None if new.data.labels is None else new.data.labels[fresh]
    anomaly = anomaly_class(new.data.labels, new.usual or champion.usual)
    our_auroc = detection(ours.score, labels, anomaly).get("auroc")
    their_auroc = detection(theirs.score, labels, anomaly).get("auroc")
    if our_auroc is not None and their_auroc is not None:
        sought = f"for {new.data.label_name} = {label_text(anomaly)}"
        reason = f"its AUROC is {our_auroc:.4f} and the champion's {their_auroc:.4f}, {sought} {where}"
        return our_auroc > their_auroc, reason

    different = sorted(set(new.model.schema.features) ^ set(champion.model.schema.features))
    if different:
        remedy = f"only a binary {spelled('label')} can compare them"
        return False, f"the models differ in the columns {listing(different)}, so {remedy}"
    width = ours.codes.shape[1]
    limit = theirs.codes.shape[1]
    if width > limit:
        return False, f"its code has {width} values and the champion's {limit}, so a lower error would prove nothing"
    our_error = _error(new.model, ours.codes, champion, fresh)
    their_error = _error(champion.model, theirs.codes, champion, fresh)
    return our_error < their_error, f"its error is {our_error:.5g} and the champion's {their_error:.5g}, {where}"


def _unseen_rows(contestant: Contestant) -> np.ndarray:
    """The indices of the rows that have a value and that it did not train on."""
    data = contestant.data
    hashes = fingerprints(data.rows, contestant.model.schema.features)
    return data.usable[~np.isin(hashes[data.usable], contestant.seen)]


def _assess(contestant: Contestant, index: np.ndarray) -> Assessment:
    model = contestant.model
    return model.assess_scaled(model.encoder.scale(contestant.data.rows[index]))


def _error(model: Model, codes: np.ndarray, champion: Contestant, index: np.ndarray) -> float:
    """A model's mean RMSE on these rows, in the champion's scaled units."""
    places = {name: place for place, name in enumerate(model.schema.features)}
    order = [places[name] for name in champion.model.schema.features]
    scaler = champion.model.scaler
    outputs = scaler.scale(model.scaler.unscale(model.network.decode(codes))[:, order])
    targets = scaler.scale(champion.data.rows, index)
    return float(row_losses("rmse", outputs, targets).mean())
