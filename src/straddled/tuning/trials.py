"""What we note on each trial, and all trials as a table."""

import math
from collections.abc import Sequence
from typing import Any

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from .objectives import OBJECTIVES

# A trial's attributes in storage.
POINT = "values"
IS_PAPERS = "papers"  # whether it is the paper's Straddled, which is never pruned
INITIALIZER = "initializer"  # in its text form, with its options
LAST_RUNG = "rung"
DIVERGED = "diverged"


def status_of(trial: FrozenTrial) -> str:
    """Of a trial that has ended: pruned, diverged or finished."""
    if trial.state == TrialState.PRUNED:
        return "pruned"
    return "diverged" if trial.user_attrs.get(DIVERGED) else "finished"


def finished_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Those that ran all their seeds, none of which diverged."""
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    return [trial for trial in complete if status_of(trial) == "finished"]


def trials_table(study: optuna.Study, objectives: Sequence[str]) -> pd.DataFrame:
    """A row for each trial. A pruned one has no objectives, only the loss at which it was stopped."""
    front = {trial.number for trial in study.best_trials}
    return pd.DataFrame(_row(trial, objectives, front) for trial in study.get_trials(deepcopy=False))


def winning_trial(table: pd.DataFrame, objective: str) -> int:
    """The number of the best trial in that table."""
    return int(table.number[(OBJECTIVES[objective].sign * table[objective]).idxmin()])


def varied_parameters(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of that table in which the trials differ, with each initializer's bare name."""
    parameters = table.filter(like=".").assign(initializer=table[INITIALIZER].str.partition(":")[0])
    return parameters.loc[:, parameters.nunique() > 1]


def _row(trial: FrozenTrial, objectives: Sequence[str], front: set[int]) -> dict[str, Any]:
    values = trial.values if trial.state == TrialState.COMPLETE else [math.nan] * len(objectives)
    is_pruned = trial.state == TrialState.PRUNED
    return {
        "number": trial.number,
        "state": trial.state.name,
        **dict(zip(objectives, values, strict=True)),
        "best": trial.number in front,
        "pruned_at_epoch": trial.last_step if is_pruned else None,
        "pruned_at_loss": trial.value if is_pruned else None,
        **trial.user_attrs.get(POINT, {}),
        INITIALIZER: trial.user_attrs.get(INITIALIZER),
    }
