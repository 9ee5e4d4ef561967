"""Whether a new model has earned the champion's place."""

from typing import NamedTuple

import numpy as np

from ..core.errors import listing
from ..data.dataset import Dataset
from ..nn.losses import row_losses
from .labels import anomaly_class, detection, label_text
from .model import Model
from .packaging import fingerprints

FEWEST_ROWS = 10


class Contestant(NamedTuple):
    model: Model
    data: Dataset  # the same rows for both, in each one's own columns
    seen: np.ndarray  # fingerprints of the rows that it trained on
    usual: str  # their commonest label


def judge(new: Contestant, champion: Contestant) -> tuple[bool, str]:
    """Whether the new model is better on the rows that neither has seen, and why."""
    fresh = np.zeros(len(new.data.rows), bool)
    fresh[np.intersect1d(new.data.usable, champion.data.usable)] = True
    for model, data, seen, _ in (new, champion):
        fresh &= ~np.isin(fingerprints(data.rows, model.columns), seen)
    if fresh.sum() < FEWEST_ROWS:
        return False, (
            f"only {fresh.sum()} rows of {new.data.name} are new to both models, and judging takes {FEWEST_ROWS}. "
            "Give --validation rows that neither trained on"
        )
    where = f"on the {fresh.sum():,} rows of {new.data.name} that neither trained on"
    found = [model.assess(data.rows[fresh]) for model, data, *_ in (new, champion)]
    labels = None if new.data.labels is None else new.data.labels[fresh]
    anomaly = anomaly_class(new.data.labels, new.usual or champion.usual)
    ours, theirs = (detection(each.score, labels, anomaly).get("auroc") for each in found)
    if ours is not None and theirs is not None:
        sought = f"for {new.data.label_name} = {label_text(anomaly)}"
        return ours > theirs, f"its AUROC is {ours:.4f} and the champion's {theirs:.4f}, {sought} {where}"

    if different := sorted(set(new.model.columns) ^ set(champion.model.columns)):
        return (
            False,
            f"the models differ in the columns {listing(different)}, so only a binary --label can compare them",
        )
    width, limit = (each.codes.shape[1] for each in found)
    if width > limit:
        return False, f"its code has {width} values and the champion's {limit}, so a lower error would prove nothing"
    # Both errors are in the champion's scaled units.
    scaler, order = champion.model.scaler, [new.model.columns.index(name) for name in champion.model.columns]
    outputs = new.model.decode(found[0].codes)[:, order], champion.model.decode(found[1].codes)
    targets = scaler.scale(champion.data.rows[fresh])
    error, level = (float(row_losses("rmse", scaler.scale(each), targets).mean()) for each in outputs)
    return error < level, f"its error is {error:.5g} and the champion's {level:.5g}, {where}"
