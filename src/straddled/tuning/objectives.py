"""What a study optimises, from the runs of one trial."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..analysis.convergence import first
from ..comparison.summary import InitializerRuns
from ..core.errors import StraddledError, unknown


def _time(entry: InitializerRuns, target: float) -> float:
    curve, seconds = entry.curves("val_loss").mean(axis=0), entry.curves("seconds").mean(axis=0)
    reached = first(curve <= target)
    # Falling short costs more than any success could, and the more the further it falls.
    return float(2 * seconds[-1] * curve.min() / target if reached is None else seconds[reached])


class Objective(NamedTuple):
    value: Callable[[InitializerRuns, float], float]  # given the target loss
    direction: str = "minimize"
    worst: float = math.inf  # what a trial that diverges gets, since samplers ignore a failed one


OBJECTIVES = {
    "final_loss": Objective(lambda entry, target: entry.mean_at_end("val_loss")),
    "area": Objective(lambda entry, target: float(entry.curves("val_loss").mean())),
    "time": Objective(_time),
    "separability": Objective(
        lambda entry, target: float(np.nan_to_num([r.measures["separability"] for r in entry.results]).mean()),
        "maximize",
        0.0,
    ),
}


def objectives_named(text: str) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in chosen:
        if name not in OBJECTIVES:
            raise unknown("objective", name, OBJECTIVES)
    if len(chosen) > 2:
        raise StraddledError(f"A study takes one objective or two, got {text!r}.")
    return chosen
