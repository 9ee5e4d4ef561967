"""From runs to the table: convergence, intervals, tests and time to a common loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.convergence import Convergence, first
from ..analysis.significance import half_interval, holm, paired_p, student_p
from ..training.loop import RunResult


@dataclass(frozen=True)
class InitializerRuns:
    """One initialiser's runs. Its means leave out the runs that diverged."""

    name: str
    results: list[RunResult]

    @property
    def sound(self) -> list[RunResult]:
        return [result for result in self.results if result.status != "diverged"]

    @property
    def diverged(self) -> int:
        return len(self.results) - len(self.sound)

    @property
    def finals(self) -> pd.Series:
        return pd.Series({result.run: result.kept.val_loss for result in self.sound}, dtype=float)

    def curves(self, measure: str) -> np.ndarray:
        """Runs by epochs."""
        return np.array([result.history[measure] for result in self.sound])

    def mean_at_end(self, measure: str) -> float:
        return float(np.mean([getattr(result.kept, measure) for result in self.sound] or np.inf))

    def figures(self, rule: Convergence, target: float = np.nan) -> dict[str, Any]:
        """Its row of the table, but for what takes other rows to say."""
        row = {"runs": len(self.results), "diverged": self.diverged}
        if not self.sound:
            return row
        curve, seconds = self.curves("val_loss").mean(axis=0), self.curves("seconds").mean(axis=0)
        converged, reached = rule.epoch(curve), first(curve <= target)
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
            "dead_units": np.mean([sum(r.dead_units) if r.dead_units else np.nan for r in self.sound]),
            **_means(pd.DataFrame([result.measures for result in self.sound])),
        }


COLUMNS = [
    *("initializer", "runs", "initial_loss", "converged_epoch", "converged_loss", "final_loss", "p_value"),
    *("paired_p_value", "final_low", "final_high", "diverged", "learning_rate", "seconds", "start_seconds"),
    *("target_loss", "epochs_to_target", "seconds_to_target", "dead_units"),
]
COUNTS = ["runs", "diverged", "converged_epoch", "epochs_to_target"]


@dataclass(frozen=True)
class Summary:
    entries: list[InitializerRuns]  # in the order given
    table: pd.DataFrame  # best first, then any that diverged, then the baselines
    reference: str  # the initialiser that the others are tested against
    rule: Convergence
    run_id: str | None = None  # in MLflow, if it was tracked

    @property
    def best(self) -> InitializerRuns | None:
        """The lowest mean final loss among the initialisers of which no run diverged."""
        steady = [entry for entry in self.entries if not entry.diverged]
        return min(steady, key=lambda entry: entry.finals.mean(), default=None)

    @property
    def curves(self) -> pd.DataFrame:
        frames = [
            pd.DataFrame({"initializer": entry.name, "run": result.run}, range(len(result.history))).join(
                pd.DataFrame(result.history).drop(columns="tuning_loss")
            )
            for entry in self.entries
            for result in entry.results
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def tuned(self) -> bool:
        return self.entries[0].results[0].tuned

    @property
    def baselines(self) -> dict[str, float]:
        return dict(self.table[["initializer", "final_loss"]].to_numpy()[len(self.entries) :])

    def row(self, name: str) -> pd.Series:
        return self.table.set_index("initializer").loc[name]

    def _repr_html_(self) -> str:
        return str(self.table.to_html(index=False))


def summarize(
    entries: list[InitializerRuns],
    baselines: list[dict[str, dict[str, float]]],
    rule: Convergence,
    target: float | None = None,
) -> Summary:
    """The common loss defaults to the median final loss, so that at least half of the initialisers reach it."""
    if target is None:
        finals = sorted(
            entry.curves("val_loss").mean(axis=0)[entry.sound[0].kept_epoch] for entry in entries if entry.sound
        )
        target = finals[len(finals) // 2] if finals else np.nan
    reference = next((entry for entry in entries if entry.name == "straddled"), entries[0])
    table = pd.DataFrame([{"initializer": entry.name, **entry.figures(rule, target)} for entry in entries])
    table = table.reindex(columns=list(dict.fromkeys([*COLUMNS, *table.columns])))
    table["p_value"] = [
        np.nan if entry is reference else student_p(entry.finals.to_numpy(), reference.finals.to_numpy())
        for entry in entries
    ]
    table["paired_p_value"] = holm(
        np.array([paired_p((entry.finals - reference.finals).dropna().to_numpy()) for entry in entries])
    )
    rows = table.sort_values(["diverged", "final_loss"], kind="stable").to_dict("records")
    for name, runs in pd.DataFrame(baselines).items():
        measures = pd.DataFrame(list(runs))
        losses = measures.pop("final_loss").to_numpy()
        rows.append({"initializer": name, "runs": len(runs), **_final(losses), **_means(measures)})
    kinds = {name: "Int64" if name in COUNTS else float for name in table.columns[1:]}
    return Summary(entries, pd.DataFrame(rows, columns=table.columns).astype(kinds), reference.name, rule)


def _final(losses: np.ndarray) -> dict[str, float]:
    mean, half = losses.mean(), float(half_interval(losses))
    return {"final_loss": mean, "final_low": mean - half, "final_high": mean + half}


def _means(measures: pd.DataFrame) -> dict[str, float]:
    """Each measure's mean over runs, and half the width of its interval."""
    return {
        key: value
        for name, runs in measures.items()
        for key, value in {str(name): runs.mean(), f"{name}_interval": float(half_interval(runs.to_numpy()))}.items()
    }
