"""A comparison as a table for people, and in plain words."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from ..comparison.summary import Summary
from ..comparison.verdict import gap
from ..core.errors import listing
from ..core.spelling import spelled

MEASURES = {
    "accuracy": "accuracy",
    "perplexity": "perplexity",
    "initial_separability": "SVM before",
    "separability": "SVM after",
}
BASELINES = {"baseline:mean": "no network: the means", "baseline:pca": "no network: plain PCA"}


def label_of(name: str) -> str:
    """For a figure or a page, where `baseline:pca` is too easily taken for the network that starts from `pca`."""
    return BASELINES.get(name, name)


def file_name(initializer: str) -> str:
    """The text form as a name that file systems accept."""
    return re.sub(r"[^\w-]", "_", initializer)


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def readable(summary: Summary) -> pd.DataFrame:
    """The table as text, without the columns that have nothing to say."""
    table = summary.table

    def shown(column: str, form: Callable[[Any], str] = "{:#.4g}".format) -> pd.Series:
        return pd.Series(["" if pd.isna(value) else form(value) for value in table[column]])

    def interval(halves: pd.Series) -> pd.Series:
        return halves.map(lambda value: f" ± {value:.2g}" if value > 0 else "")

    measures = {
        title: shown(name, "{:.3f}".format) + interval(table[f"{name}_interval"])
        for name, title in MEASURES.items()
        if name in table
    }
    columns = {
        "initializer": table.initializer,
        "rate": shown("learning_rate", "{:g}".format) if summary.tuned else "",
        "initial loss": shown("initial_loss"),
        "converged at": shown("converged_epoch", str),
        "with loss": shown("converged_loss"),
        "final loss": shown("final_loss") + interval(table.final_high - table.final_loss),
        **measures,
        "p": shown("p_value", _p_value),
        "paired p": shown("paired_p_value", _p_value),
        "seconds": shown("seconds", "{:.3g}".format),
        "to target": shown("epochs_to_target", "{} epochs, ".format) + shown("seconds_to_target", "{:.3g} s".format),
        "diverged": shown("diverged", lambda count: str(count or "")),
    }
    texts = pd.DataFrame(columns)
    return texts.loc[:, (texts != "").any()]


def labelled(summary: Summary) -> pd.DataFrame:
    """`readable`, for a page."""
    table = readable(summary)
    return table.assign(initializer=table.initializer.map(label_of))


def as_latex(summary: Summary) -> str:
    styled = readable(summary).style.hide()
    styled = styled.format(escape="latex").format_index(escape="latex", axis=1)
    latex = str(styled.to_latex(hrules=True))
    return latex.replace("±", r"$\pm$").replace("<", "$<$")


def headline(summary: Summary) -> str:
    """The winner, and its margin."""
    steady = [entry for entry in summary.ranked if not entry.diverged]
    if not steady:
        return "Every initializer had a run diverge."
    best = steady[0]
    lowest = best.finals.mean()
    margin = ""
    if len(steady) > 1:
        following = steady[1].finals.mean()
        margin = f", which is {gap(lowest, following)} the next, {steady[1].name} ({following:.4g})"
    return f"Lowest final loss: {best.name}, {lowest:.4g}{margin}."


def findings(summary: Summary) -> list[str]:
    """What the table says."""
    return list(filter(None, [headline(summary), *shortfalls(summary), summary.verdict]))


def shortfalls(summary: Summary) -> list[str]:
    """Which initialisers diverged, and which lose to a baseline."""
    finals = summary.table.set_index("initializer").final_loss
    lines = []
    diverged = [entry.name for entry in summary.entries if entry.diverged]
    if diverged:
        lines.append(f"Diverged, and so not ranked: {listing(diverged)}. Try a lower {spelled('learning_rate')}.")
    means = "the class shares" if "accuracy" in summary.table else "the column means"
    rivals = {"baseline:mean": f"predicting {means}", "baseline:pca": "PCA of the same code width"}
    for name, level in summary.baselines.items():
        beaten = [entry.name for entry in summary.entries if finals[entry.name] >= level]
        if len(beaten) == len(summary.entries):
            lines.append(f"No network beats {rivals[name]} ({level:.4g}).")
        elif beaten:
            lines.append(f"These do not beat {rivals[name]} ({level:.4g}): {listing(beaten, 20)}.")
    return lines


def legend(summary: Summary) -> list[str]:
    """How to read the table."""
    rule = summary.rule
    target = summary.table.target_loss.max()
    lines = [
        "Losses are on validation rows, averaged over runs; ± is the 95% interval.",
        f"Converged: the mean curve stays within {rule.epsilon:g} for {rule.alpha} epochs; blank if it never does.",
        f"p is Student's test against {summary.reference}; paired p pairs runs by split, with Holm's correction.",
        f"The target is a loss of {target:.4g}. Seconds are for one run on one core, its initializer included.",
    ]
    if "separability" in summary.table:
        lines.append("SVM: a linear SVM's accuracy on the codes of validation rows.")
    if summary.tuned:
        lines.append("Each rate is the best on tuning rows, which no run trains or reports on.")
    return lines


def in_words(summary: Summary, said: list[str] | None = None) -> str:
    """The table, its legend, and what is `said` of it: by default, its findings."""
    table = readable(summary).to_string(index=False)
    return "\n\n".join([table, "\n".join(legend(summary)), "\n".join(said or findings(summary))])
