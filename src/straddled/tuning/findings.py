"""What a study found, in plain words."""

from typing import TYPE_CHECKING

import pandas as pd

from ..comparison.verdict import NEGLIGIBLE, SIGNIFICANT, counted, gain_over, gap
from .importance import best_single_change
from .objectives import OBJECTIVES

if TYPE_CHECKING:
    from .result import StudyResult


def findings(result: "StudyResult", options: str) -> list[str]:
    """`options` are the winner's, as the caller would write them."""
    winner = f"Trial {result.winning_trial} won, with {options}."
    return [winner, _about_final_test(result), _about_trials(result), _about_options(result)]


def _about_final_test(result: "StudyResult") -> str:
    summary = result.summary
    winner = summary.entries[0]
    if winner.name == summary.reference:
        return f"No trial beat the paper's {summary.reference}, from which the search began."
    if winner.diverged:
        return f"The win did not hold: in the final test it diverged in {counted(winner.diverged, 'run')}."
    reference = summary.row(summary.reference)
    if reference.diverged:
        return f"The win holds: in the final test {summary.reference} diverged, and the winner did not."
    row = summary.row(winner.name)
    runs = counted(len(winner.results), "fresh seed")
    evidence = runs if pd.isna(row.paired_p_value) else f"paired p = {row.paired_p_value:.2g} over {runs}"
    judgement = _judgement(gain_over(row.final_loss, reference.final_loss), row.paired_p_value)
    if result.objectives[0] != "final_loss":
        judgement = f"The search was for {result.objectives[0]}, and the final test is of the loss"
    return (
        f"{judgement}: on rows that the search never saw, its loss is {gap(row.final_loss, reference.final_loss)} "
        f"that of {summary.reference} ({row.final_loss:.4g} against {reference.final_loss:.4g}; {evidence})."
    )


def _judgement(gain: float, p_value: float) -> str:
    if pd.isna(p_value):
        return "The win has no test of significance, which takes runs that differ"
    if p_value >= SIGNIFICANT:
        return "The win is not significant"
    if gain < 0:
        return "The win did not hold"
    return "The win is significant" + (", but too small to matter" if gain < NEGLIGIBLE else "")


def _about_trials(result: "StudyResult") -> str:
    trials = result.trials
    goal = result.objectives[0]
    ran_through = trials.state == "COMPLETE"
    diverged = ran_through & (trials[goal] == OBJECTIVES[goal].worst)
    pruned = trials.state == "PRUNED"
    counts = {
        "finished": (ran_through & ~diverged).sum(),
        "pruned": pruned.sum(),
        "diverged": diverged.sum(),
        "not ended": (~ran_through & ~pruned).sum(),
    }
    fates = ", ".join(f"{count:,} {fate}" for fate, count in counts.items() if count)
    return f"The study has {counted(len(trials), 'trial')}, judged by {' and '.join(result.objectives)}: {fates}."


def _about_options(result: "StudyResult") -> str:
    if not result.importances.empty:
        return f"The option that mattered most is {result.importances.index[0]}."
    change = best_single_change(result.trials, result.objectives[0])
    if not change:
        return "The trials do not tell which option mattered. More of them may."
    option, trial = change
    return f"Of the options that were changed alone, {option} mattered most, in trial {trial}."
