"""What each unit of a layer does with the components, so that they pass through its activation."""

from typing import NamedTuple

import numpy as np

from ...nn.shapes import KernelShape
from ..orthogonal import Orthogonal
from .curves import Curve
from .hinges import random_hinges

CLIPPED = 0.01  # the share of a component's values that a lone rectifier cuts off
SPARE_SIZE = 0.5  # of a hinge, beside a middling component
LEANS = (0.25, 0.5, 1, 2)
JUDGING_ROWS = 2000


class Units(NamedTuple):
    """Their sums are `scores @ mix + offsets`, for scores of unit variance."""

    mix: np.ndarray
    offsets: np.ndarray
    note: str

    @property
    def deviation(self) -> float:
        """Of a typical unit's sums."""
        return float(np.sqrt(np.square(self.mix).sum(axis=0).mean()))


def carried_count(width: int, needed: int) -> int:
    """More than the bottleneck needs, where there is room, as training may find a use for them."""
    return min(max(needed, width // 4), width)


def design(
    scores: np.ndarray,
    importance: np.ndarray,
    width: int,
    needed: int,
    curve: Curve,
    dropout: float,
    rng: np.random.Generator,
) -> Units:
    """`needed` components must pass for the bottleneck to be filled. Spare units bend within the data, as hinges."""
    room = width if curve.shape == "straight" else carried_count(width, needed)  # a straight unit cannot be a hinge
    carried = min(room, len(importance))
    sizes = np.sqrt(importance[:carried] / importance[0])  # half of a component's size before the unit, half after
    scores = scores[:, :carried]
    if dropout:
        units = _spread(scores, importance[:carried] / importance[0], width, curve, dropout, rng)
    elif curve.shape == "rectifying":
        units = _rectified(scores, sizes, width)
    else:
        sizes = np.ones(carried) if curve.shape == "saturating" else sizes
        units = Units(np.diag(sizes), np.zeros(carried), f"{carried} components")
    spare = width - len(units.offsets)
    if spare:
        directions, cuts = random_hinges(scores, importance[:carried], spare, rng)
        size = 2.0 if curve.shape == "saturating" else SPARE_SIZE * np.median(sizes)
        mix = np.hstack([units.mix, size * directions])
        kind = "mixtures of them" if curve.shape == "straight" else "hinges"
        units = Units(mix, np.concatenate([units.offsets, size * cuts]), f"{units.note} and {spare} {kind}")
    return units._replace(mix=np.pad(units.mix, ((0, len(importance) - carried), (0, 0))))


def _rectified(scores: np.ndarray, sizes: np.ndarray, width: int) -> Units:
    """A component passes as a pair, since f(z) - f(-z) is straight; or, with no room, lifted above the corner."""
    carried = len(sizes)
    pairs = min(carried, width - carried)
    low, middle, high = np.quantile(scores, [CLIPPED, 0.5, 1 - CLIPPED], axis=0)
    signs = np.where(high - middle >= middle - low, 1, -1)  # with its long tail upwards, it needs less lifting
    corners = np.select([np.arange(carried) < pairs, signs > 0], [middle, low], high)
    mix = np.diag(signs * sizes)
    offsets = -corners * signs * sizes
    note = f"{carried} components" + (f", {pairs} of them as plus and minus pairs," if pairs else "")
    return Units(np.hstack([mix, -mix[:, :pairs]]), np.concatenate([offsets, -offsets[:pairs]]), note)


def _spread(
    scores: np.ndarray, importance: np.ndarray, width: int, curve: Curve, dropout: float, rng: np.random.Generator
) -> Units:
    """Under dropout every unit carries a little of every component, so that none is missed.

    How far the units should lean towards the first components is found by trial.
    """
    scores = scores[:JUDGING_ROWS]
    half = width - width // 2 if curve.shape == "rectifying" else width
    frame = Orthogonal().draw(KernelShape(len(importance), half), rng)
    candidates = []
    for lean in LEANS:
        directions = frame * importance[:, None] ** lean
        directions /= np.linalg.norm(directions, axis=0)
        mix = np.hstack([directions, -directions[:, : width - half]]).astype(np.float32)
        note = f"{len(importance)} components, spread over all units for dropout"
        candidates.append(Units(mix, -np.median(scores @ mix, axis=0), note))
    return max(candidates, key=lambda units: _surviving(scores, importance, units, curve, dropout))


def _surviving(scores: np.ndarray, importance: np.ndarray, units: Units, curve: Curve, dropout: float) -> float:
    """The variance of the data that a linear layer could read from the units, with dropout's noise on them."""
    values = curve(scores @ units.mix + units.offsets).astype(np.float32)
    noise = dropout / (1.001 - dropout) * np.square(values).mean(axis=0)
    values -= values.mean(axis=0)
    covariances = values.T @ (scores * importance) / len(values)
    gram = values.T @ values / len(values) + np.diag(noise + 1e-9)
    return float(np.sum(covariances * np.linalg.solve(gram, covariances)))
