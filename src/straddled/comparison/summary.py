"""From runs to the table: convergence, intervals, tests and time to a common loss."""

import html
import statistics
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.convergence import Convergence, first
from ..analysis.significance import half_interval, holm, paired_p, student_p
from ..training.history import RunResult
from .verdict import verdict

USUAL_REFERENCES = ("default", "straddled")  # the first of these that is compared, or else the first initialiser


@dataclass(frozen=True)
class InitializerRuns:
    """One initialiser's runs. Its means leave out the runs that diverged."""

    name: str
    results: list[RunResult]

    @property
    def sound(self) -> list[RunResult]:
        """The runs that did not diverge."""
        return [result for result in self.results if result.status != "diverged"]

    @property
    def diverged(self) -> int:
        """How many did."""
        return len(self.results) - len(self.sound)

    @property
    def finals(self) -> pd.Series:
        """The validation loss of the weights that were kept, by run."""
        return pd.Series({result.run: result.kept.val_loss for result in self.sound}, dtype=float)

    def curves(self, measure: str) -> np.ndarray:
        """Runs by epochs."""
        return np.array([result.history[measure] for result in self.sound])

    def mean_at_end(self, measure: str) -> float:
        """At the epochs that were kept. It is infinite if every run diverged."""
        if not self.sound:
            return np.inf
        return float(np.mean([getattr(result.kept, measure) for result in self.sound]))

    def figures(self, rule: Convergence, target: float = np.nan) -> dict[str, Any]:
        """Its row of the table, but for what takes other rows to say."""
        row = {"runs": len(self.results), "diverged": self.diverged}
        if not self.sound:
            return row
        curve = self.curves("val_loss").mean(axis=0)
        seconds = self.curves("seconds").mean(axis=0)
        converged = rule.epoch(curve)
        reached = first(curve <= target)
        dead_units = [sum(result.dead_units) if result.dead_units else np.nan for result in self.sound]
        return row | {
            "learning_rate": self.results[0].config.learning_rate,
            "initial_loss": curve[0],
            "converged_epoch": converged,
            "converged_loss": None if converged is None else curve[converged],
            **_final(self.finals.to_numpy()),
            "seconds": seconds[-1],
            "start_seconds": seconds[0],
            "target_loss": target,
            "epochs_to_target": reached,
            "seconds_to_target": None if reached is None else seconds[reached],
            "dead_units": np.mean(dead_units),
            **_means(pd.DataFrame([result.measures for result in self.sound])),
        }


COLUMNS = [
    "initializer",
    "runs",
    "initial_loss",
    "converged_epoch",
    "converged_loss",
    "final_loss",
    "p_value",
    "paired_p_value",
    "final_low",
    "final_high",
    "diverged",
    "learning_rate",
    "seconds",
    "start_seconds",
    "target_loss",
    "epochs_to_target",
    "seconds_to_target",
    "dead_units",
]
COUNTS = ["runs", "diverged", "converged_epoch", "epochs_to_target"]
SHOWN = ["initializer", "final_loss", "final_low", "final_high", "p_value", "accuracy", "seconds", "diverged"]


@dataclass(frozen=True, repr=False)
class Summary:
    """The result of `compare`. Printed, or in a notebook, it shows the main columns of its table.

    Attributes:
        table: What `summary.csv` holds. A row for each initializer, best first, then any that diverged, and then the
            baselines.
        curves: What `curves.csv` holds. A row for each epoch of each run, with its losses and seconds.
        entries: Each initializer's `name` and `results`, in the order given. A result has the trained `network`.
        ranked: The entries in the order of the table.
        best: The entry with the lowest mean final loss, of those with no run that diverged. None if there is none.
        baselines: The final loss of predicting the means, and of PCA, by their names in the table.
        reference: The name of the initializer that the others are tested against.
        verdict: In plain words, whether the best of the others does better than the reference, and how much sooner.
        rule: The `epsilon` and `alpha` by which a curve has converged.
        tuned: Whether tuning rows were set aside, to choose a learning rate or for early stopping.
        run_id: The parent run in MLflow, or None if it was not tracked.
    """

    entries: list[InitializerRuns]
    table: pd.DataFrame
    reference: str
    rule: Convergence
    run_id: str | None = None

    @property
    def ranked(self) -> list[InitializerRuns]:
        order = self.table.initializer.tolist()
        return sorted(self.entries, key=lambda entry: order.index(entry.name))

    @property
    def best(self) -> InitializerRuns | None:
        steady = [entry for entry in self.entries if not entry.diverged]
        return min(steady, key=lambda entry: entry.finals.mean(), default=None)

    @property
    def curves(self) -> pd.DataFrame:
        frames = []
        for entry in self.entries:
            for result in entry.results:
                frame = pd.DataFrame(result.history).drop(columns="tuning_loss")
                frame.insert(0, "initializer", entry.name)
                frame.insert(1, "run", result.run)
                frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    @property
    def verdict(self) -> str:
        return verdict(self)

    @property
    def tuned(self) -> bool:
        return self.entries[0].results[0].tuned

    @property
    def baselines(self) -> dict[str, float]:
        rows = self.table.iloc[len(self.entries) :]
        return dict(zip(rows.initializer, rows.final_loss, strict=True))

    def row(self, name: str) -> pd.Series:
        """One row of the table.

        Args:
            name: An initializer or a baseline, as the table's first column has it.

        Returns:
            Its figures, by column.

        Example:
            >>> summary.row("pca").final_loss  # doctest: +SKIP
            0.0213
        """
        return self.table.set_index("initializer").loc[name]

    def __repr__(self) -> str:
        lines = [
            self._main_columns().to_string(index=False),
            self._caption(),
            *textwrap.wrap(self.verdict, 100, break_on_hyphens=False),
        ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        words = html.escape(f"{self._caption()} {self.verdict}")
        return f"{self._main_columns().to_html(index=False, border=0)}<p>{words}</p>"

    def _main_columns(self) -> pd.DataFrame:
        """As text, without those that have nothing to say."""
        table = self.table.filter(SHOWN).dropna(axis="columns", how="all")
        if not self.table.diverged.any():
            table = table.drop(columns="diverged")
        return table.astype(object).map(_cell)

    def _caption(self) -> str:
        best = f"Best: {self.best.name}." if self.best else "Every initializer had a run diverge."
        tested = f" p is against {self.reference}." if self.table.p_value.notna().any() else ""
        return f"{best}{tested} See .table for all columns, and .curves for each epoch."


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def summarize(
    entries: list[InitializerRuns],
    baselines: list[dict[str, dict[str, float]]],
    rule: Convergence,
    target: float | None = None,
    reference_name: str | None = None,
) -> Summary:
    """`baselines` has, for each run, each baseline's measures. `target` is the common loss that is timed."""
    if target is None:
        target = _median_final_loss(entries)
    by_name = {entry.name: entry for entry in entries}
    reference = next((by_name[name] for name in (reference_name, *USUAL_REFERENCES) if name in by_name), entries[0])
    table = pd.DataFrame([{"initializer": entry.name, **entry.figures(rule, target)} for entry in entries])
    table = table.reindex(columns=list(dict.fromkeys([*COLUMNS, *table.columns])))
    table["p_value"] = [
        np.nan if entry is reference else student_p(entry.finals.to_numpy(), reference.finals.to_numpy())
        for entry in entries
    ]
    differences = [(entry.finals - reference.finals).dropna().to_numpy() for entry in entries]
    table["paired_p_value"] = holm(np.array([paired_p(each) for each in differences]))
    ranked = table.sort_values(["diverged", "final_loss"], kind="stable").to_dict("records")
    table = pd.DataFrame(ranked + _baseline_rows(baselines), columns=table.columns)
    kinds = {name: "Int64" if name in COUNTS else float for name in table.columns[1:]}
    return Summary(entries, table.astype(kinds), reference.name, rule)


def _median_final_loss(entries: list[InitializerRuns]) -> float:
    """Read off the mean curves themselves, so that at least half of the initialisers reach it."""
    finals = []
    for entry in entries:
        if entry.sound:
            curve = entry.curves("val_loss").mean(axis=0)
            finals.append(curve[entry.sound[0].kept_epoch])
    return statistics.median_high(finals) if finals else np.nan


def _baseline_rows(baselines: list[dict[str, dict[str, float]]]) -> list[dict[str, Any]]:
    rows = []
    for name, runs in pd.DataFrame(baselines).items():
        measures = pd.DataFrame(list(runs))
        losses = measures.pop("final_loss").to_numpy()
        rows.append({"initializer": name, "runs": len(runs), **_final(losses), **_means(measures)})
    return rows


def _final(losses: np.ndarray) -> dict[str, float]:
    mean = losses.mean()
    half = float(half_interval(losses))
    return {"final_loss": mean, "final_low": mean - half, "final_high": mean + half}


def _means(measures: pd.DataFrame) -> dict[str, float]:
    """Each measure's mean over runs, and half the width of its interval."""
    figures = {}
    for name, runs in measures.items():
        figures[str(name)] = runs.mean()
        figures[f"{name}_interval"] = float(half_interval(runs.to_numpy()))
    return figures
