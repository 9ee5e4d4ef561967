"""The files that a study leaves."""

import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from matplotlib.axes import Axes
from optuna.trial import TrialState

from ..core.options import as_texts
from ..core.spelling import flag
from ..initializers.registry import describe
from ..training.config import TrainingConfig
from ..tuning.plan import VALUES
from .figures import figure, logarithmic

MOST_SLICES = 12
FEWEST_FOR_IMPORTANCE = 3


def as_options(winner: TrainingConfig, base: TrainingConfig) -> str:
    """The winner as options of any command."""
    changed = {"initializer": describe(winner.initializer)}
    changed |= {key: text for key, text in as_texts(winner).items() if text != as_texts(base)[key]}
    return shlex.join(part for key, text in changed.items() for part in (flag(key), text))


def trials_table(study: optuna.Study, objectives: Sequence[str]) -> pd.DataFrame:
    """A pruned trial has no objectives, only the loss at which it was stopped."""
    front = {trial.number for trial in study.best_trials}
    return pd.DataFrame(
        {
            "number": trial.number,
            "state": trial.state.name,
            **dict(zip(objectives, trial.values if trial.state == TrialState.COMPLETE else [np.nan] * 2, strict=False)),
            "best": trial.number in front,
            "pruned_at_epoch": trial.last_step if trial.state == TrialState.PRUNED else None,
            "pruned_at_loss": trial.value if trial.state == TrialState.PRUNED else None,
            **trial.user_attrs.get(VALUES, {}),
            "initializer": trial.user_attrs.get("initializer"),
        }
        for trial in study.trials
    )


def write_study(study: optuna.Study, objectives: Sequence[str], folder: Path) -> None:
    table = trials_table(study, objectives)
    table.to_csv(folder / "trials.csv", index=False)
    table = table.replace(np.inf, np.nan)
    goal, done = objectives[0], table.dropna(subset=list(objectives))
    if done.empty:
        return
    with figure(folder / "history.png", 8, 4) as drawing:
        axes = drawing.subplots()
        best = done[goal].cummin() if study.directions[0].name == "MINIMIZE" else done[goal].cummax()
        axes.step(done.number, best, where="post", color="C3", label="best so far")
        _trials(axes, table, table.number, goal)
        axes.set(xlabel="trial", ylabel=goal, title=study.study_name)
        axes.legend()

    choices = table.assign(initializer=table.initializer.str.partition(":")[0])
    varied = [key for key in choices if (key == "initializer" or "." in key) and choices[key].nunique() > 1]
    if varied := sorted(varied, key=lambda key: -choices[key].count())[:MOST_SLICES]:
        across = min(len(varied), 3)
        down = -(-len(varied) // across)
        with figure(folder / "slices.png", 3.8 * across, 3 * down + 0.5) as drawing:
            for place, key in enumerate(varied, 1):
                used = choices.dropna(subset=key)
                values = used[key] if used[key].dtype.kind in "if" else used[key].astype(str)
                _trials(axes := drawing.add_subplot(down, across, place), used, values, goal)
                axes.set(xlabel=key, ylabel=goal)
                axes.tick_params("x", labelrotation=90 if key == "initializer" else 0)
    if importances := _importances(study):
        with figure(folder / "importance.png", 7, 1 + 0.4 * len(importances)) as drawing:
            axes = drawing.subplots()
            axes.barh(list(importances)[::-1], list(importances.values())[::-1])
            axes.set_xlabel(f"importance for {goal}")
    if len(objectives) == 2:
        with figure(folder / "pareto.png", 6, 4.5) as drawing:
            axes, front = drawing.subplots(), done[done.best].sort_values(goal)
            axes.scatter(done[goal], done[objectives[1]], s=18, label="trials")
            axes.plot(front[goal], front[objectives[1]], "o-", color="C3", label="Pareto front")
            axes.set(xlabel=goal, ylabel=objectives[1])
            axes.legend()


def _trials(axes: Axes, table: pd.DataFrame, positions: pd.Series, goal: str) -> None:
    """Pruned trials have no value, so they are ticks along the top."""
    axes.scatter(positions, table[goal], s=20, label="finished")
    pruned = positions[table.state == "PRUNED"]
    axes.plot(pruned, [0.98] * len(pruned), "|", color="0.5", transform=axes.get_xaxis_transform(), label="pruned")
    if table[goal].max() > 5 * table[goal].min() > 0:
        logarithmic(axes, "y")


def _importances(study: optuna.Study) -> dict[str, float]:
    """By rank, so that pruned trials count too: below those that finished, and the lower the sooner they ended."""
    sign = 1 if study.directions[0].name == "MINIMIZE" else -1
    trials = [trial for trial in study.get_trials(False, [TrialState.COMPLETE, TrialState.PRUNED]) if trial.params]
    trials.sort(key=lambda t: (-(t.last_step or 0) if t.state == TrialState.PRUNED else -np.inf, sign * t.values[0]))
    ranked = optuna.create_study()
    for rank, trial in enumerate(trials):
        ranked.add_trial(optuna.create_trial(params=trial.params, distributions=trial.distributions, value=rank))
    if len(trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    # Optuna's default looks at the best tenth of the trials, which in a small study is a single one.
    judge = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=max(0.1, min(0.5, 5 / len(trials))))
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(ranked, evaluator=judge)
