"""The files that a study's search leaves."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..tuning.objectives import OBJECTIVES
from ..tuning.plan import StudyPlan
from ..tuning.result import StudyResult
from ..tuning.trials import varied_parameters
from .comparison import write_figures, write_tables
from .figures import logarithmic, paper_figure, wrapped
from .report import write_report
from .tables import shortfalls

MOST_PARAMETERS = 12  # in one figure
SLICES_ACROSS = 2
BEST = "C2"  # the colour of the winner and of the front


def write_trials(table: pd.DataFrame, folder: Path) -> None:
    if not table.empty:
        table.to_csv(folder / "trials.csv", index=False)


def write_study(result: StudyResult, plan: StudyPlan, folder: Path) -> None:
    """The figures of the search, the files of the final test, and the report on both."""
    objectives = result.objectives
    goal = objectives[0]
    plotted = result.trials.replace(np.inf, np.nan)
    plotted["won"] = plotted.number == result.winning_trial
    finished = plotted.dropna(subset=list(objectives))
    _history(plotted, finished, goal, result.name, folder / "history.png")
    _slices(plotted, goal, folder / "slices.png")
    _importance(result.importances, goal, folder / "importance.png")
    if len(objectives) == 2:
        _front(finished, goal, objectives[1], folder / "pareto.png")
    summary = result.summary
    write_tables(summary, folder)
    write_figures(summary, plan.data, folder)
    findings = result.findings + shortfalls(summary)
    write_report(f"The study {result.name}", findings, summary, plan.data.notes, plan.identity, folder)


def _history(table: pd.DataFrame, finished: pd.DataFrame, goal: str, title: str, path: Path) -> None:
    sign = OBJECTIVES[goal].sign
    best_so_far = sign * (sign * finished[goal]).cummin()
    with paper_figure(path, 2.6) as drawing:
        axes = drawing.subplots()
        axes.step(finished.number, best_so_far, where="post", color=BEST, linewidth=1, label="best so far")
        _trials(axes, table, table.number, goal)
        axes.set(xlabel="trial", ylabel=goal, title=wrapped(title, 45))
        axes.locator_params("x", integer=True)
        drawing.legend(loc="outside lower center", ncols=4, columnspacing=1, handletextpad=0.3)


def _slices(table: pd.DataFrame, goal: str, path: Path) -> None:
    """The objective against each parameter, the most used first."""
    parameters = varied_parameters(table)
    names = parameters.count().nlargest(MOST_PARAMETERS).index
    if names.empty:
        return
    across = min(len(names), SLICES_ACROSS)
    down = math.ceil(len(names) / across)
    with paper_figure(path, 1.3 * down + (1.2 if "initializer" in names else 0.4)) as drawing:
        for place, name in enumerate(names, 1):
            values = parameters[name].dropna()
            if values.dtype.kind not in "if":
                values = values.astype(str)
            axes = drawing.add_subplot(down, across, place)
            _trials(axes, table.loc[values.index], values, goal)
            axes.set_xlabel(name)
            axes.tick_params(which="both", labelsize=6)
            if name == "initializer":
                axes.tick_params("x", labelrotation=90)
        drawing.supylabel(goal, fontsize="medium")


def _importance(importances: pd.Series, goal: str, path: Path) -> None:
    shares = importances.head(MOST_PARAMETERS)
    if shares.empty:
        return
    with paper_figure(path, 0.7 + 0.2 * len(shares)) as drawing:
        axes = drawing.subplots()
        axes.barh(shares.index, shares)
        axes.invert_yaxis()
        drawing.supxlabel(f"importance for the trials' rank by {goal}", fontsize="medium")


def _front(finished: pd.DataFrame, first: str, second: str, path: Path) -> None:
    front = finished[finished.best].sort_values(first)
    with paper_figure(path, 2.6) as drawing:
        axes = drawing.subplots()
        axes.scatter(finished[first], finished[second], s=8, label="trials")
        axes.plot(front[first], front[second], "s-", color=BEST, markersize=3, linewidth=1, label="Pareto front")
        axes.set(xlabel=first, ylabel=second)
        axes.legend()


def _trials(axes: Axes, table: pd.DataFrame, positions: pd.Series, goal: str) -> None:
    """Pruned trials have no value, so they are ticks along the top."""
    axes.scatter(positions, table[goal], s=8, label="finished")
    axes.scatter(positions[table.won], table[goal][table.won], s=50, marker="*", color=BEST, label="winner", zorder=3)
    pruned = positions[table.state == "PRUNED"]
    axes.plot(pruned, [0.98] * len(pruned), "|", color="0.5", transform=axes.get_xaxis_transform(), label="pruned")
    axes.margins(y=0.12)
    if table[goal].max() > 5 * table[goal].min() > 0:
        logarithmic(axes, "y")
