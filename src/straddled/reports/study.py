"""The files that a study's search leaves."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from matplotlib.axes import Axes

from ..tuning.importance import importances
from ..tuning.objectives import OBJECTIVES
from ..tuning.trials import trials_table, varied_parameters
from .figures import figure, logarithmic

MOST_PARAMETERS = 12  # in one figure
SLICES_ACROSS = 3


def write_study(study: optuna.Study, objectives: Sequence[str], folder: Path) -> None:
    """trials.csv, and the figures, all of which are drawn from that table."""
    table = trials_table(study, objectives)
    if table.empty:
        return
    table.to_csv(folder / "trials.csv", index=False)
    plotted = table.replace(np.inf, np.nan)
    finished = plotted.dropna(subset=list(objectives))
    if finished.empty:
        return
    goal = objectives[0]
    _history(plotted, finished, goal, study.study_name, folder / "history.png")
    _slices(plotted, goal, folder / "slices.png")
    _importance(table, len(finished), goal, folder / "importance.png")
    if len(objectives) == 2:
        _front(finished, goal, objectives[1], folder / "pareto.png")


def _history(table: pd.DataFrame, finished: pd.DataFrame, goal: str, title: str, path: Path) -> None:
    sign = OBJECTIVES[goal].sign
    best_so_far = sign * (sign * finished[goal]).cummin()
    with figure(path, 8, 4) as drawing:
        axes = drawing.subplots()
        axes.step(finished.number, best_so_far, where="post", color="C3", label="best so far")
        _trials(axes, table, table.number, goal)
        axes.set(xlabel="trial", ylabel=goal, title=title)
        axes.legend()


def _slices(table: pd.DataFrame, goal: str, path: Path) -> None:
    """The objective against each parameter, the most used first."""
    parameters = varied_parameters(table)
    names = parameters.count().nlargest(MOST_PARAMETERS).index
    if names.empty:
        return
    across = min(len(names), SLICES_ACROSS)
    down = math.ceil(len(names) / across)
    with figure(path, 3.8 * across, 3 * down + 0.5) as drawing:
        for place, name in enumerate(names, 1):
            values = parameters[name].dropna()
            if values.dtype.kind not in "if":
                values = values.astype(str)
            axes = drawing.add_subplot(down, across, place)
            _trials(axes, table.loc[values.index], values, goal)
            axes.set(xlabel=name, ylabel=goal)
            if name == "initializer":
                axes.tick_params("x", labelrotation=90)


def _importance(table: pd.DataFrame, finished: int, goal: str, path: Path) -> None:
    shares = importances(table, goal).head(MOST_PARAMETERS)
    if shares.empty:
        return
    pruned = (table.state == "PRUNED").sum()
    with figure(path, 7, 1.4 + 0.4 * len(shares)) as drawing:
        axes = drawing.subplots()
        axes.barh(shares.index, shares)
        axes.invert_yaxis()
        axes.set_xlabel(f"importance for the trials' rank by {goal}")
        drawing.suptitle(f"A rough guide, from {finished:,} finished and {pruned:,} pruned trials")


def _front(finished: pd.DataFrame, first: str, second: str, path: Path) -> None:
    front = finished[finished.best].sort_values(first)
    with figure(path, 6, 4.5) as drawing:
        axes = drawing.subplots()
        axes.scatter(finished[first], finished[second], s=18, label="trials")
        axes.plot(front[first], front[second], "o-", color="C3", label="Pareto front")
        axes.set(xlabel=first, ylabel=second)
        axes.legend()


def _trials(axes: Axes, table: pd.DataFrame, positions: pd.Series, goal: str) -> None:
    """Pruned trials have no value, so they are ticks along the top."""
    axes.scatter(positions, table[goal], s=20, label="finished")
    pruned = positions[table.state == "PRUNED"]
    axes.plot(pruned, [0.98] * len(pruned), "|", color="0.5", transform=axes.get_xaxis_transform(), label="pruned")
    if table[goal].max() > 5 * table[goal].min() > 0:
        logarithmic(axes, "y")
