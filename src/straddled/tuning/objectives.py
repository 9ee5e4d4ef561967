"""What a study optimizes, from the runs of one trial."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..analysis.convergence import first
from ..comparison.summary import InitializerRuns
from ..core.errors import StraddledError, unknown


class Objective(NamedTuple):
    value: Callable[[InitializerRuns, float], float]  # given the target loss
    direction: Literal["minimize", "maximize"] = "minimize"
    worst: float = math.inf  # what a trial that diverges gets, since samplers ignore a failed one

    @property
    def sign(self) -> int:
        """Times this, a lower value is always better."""
        return 1 if self.direction == "minimize" else -1


def _final_loss(entry: InitializerRuns, target: float) -> float:
    return entry.mean_at_end("val_loss")


def _area(entry: InitializerRuns, target: float) -> float:
    return float(entry.curves("val_loss").mean())


def _time(entry: InitializerRuns, target: float) -> float:
    curve = entry.curves("val_loss").mean(axis=0)
    seconds = entry.curves("seconds").mean(axis=0)
    reached = first(curve <= target)
    if reached is None:  # which costs more than any success could, and the more the further it falls short
        return float(2 * seconds[-1] * curve.min() / target)
    return float(seconds[reached])


def _separability(entry: InitializerRuns, target: float) -> float:
    accuracies = [result.measures["separability"] for result in entry.results]
    return float(np.nan_to_num(accuracies).mean())


OBJECTIVES = {
    "final_loss": Objective(_final_loss),
    "area": Objective(_area),
    "time": Objective(_time),
    "separability": Objective(_separability, "maximize", worst=0.0),
}


def objectives_named(given: str | Sequence[str]) -> tuple[str, ...]:
    """From a list, or a text with commas."""
    names = given.split(",") if isinstance(given, str) else given
    chosen = tuple(dict.fromkeys(name.strip() for name in names))
    for name in chosen:
        if name not in OBJECTIVES:
            raise unknown("objective", name, OBJECTIVES)
    if len(chosen) not in (1, 2):
        raise StraddledError(f"A study takes one objective or two, got {given!r}.")
    return chosen
