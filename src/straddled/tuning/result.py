"""What a study found."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

from ..comparison.summary import Summary
from ..core.options import as_texts, options_of
from ..core.spelling import INTERFACE, spelled
from ..initializers.registry import describe
from ..training.config import TrainingConfig
from .findings import findings
from .trials import winning_trial


@dataclass(frozen=True)
class StudyResult:
    """A study's trials, and the final test of its winner.

    Attributes:
        name: The study's name, by which it is resumed.
        winner: The best trial, as keywords that `train` takes.
        trials: A row for each trial of the study, earlier calls' included: what `trials.csv` holds.
        summary: The final test, on fresh seeds and on rows that the search never saw.
        objectives: What the search optimized. The winner is the best by the first.
        winning_trial: The winner's number in `trials`.
        importances: How much each option decided the trials' ranks, largest first. Empty if the trials do not tell.
        findings: In plain words: the winner, whether its win is significant, the trials, and the option that mattered.
        run_id: Its run in MLflow, if it was tracked.
    """

    name: str
    winner: dict[str, Any]
    trials: pd.DataFrame = field(repr=False)
    summary: Summary = field(repr=False)
    objectives: tuple[str, ...]
    importances: pd.Series = field(repr=False)
    run_id: str | None = None

    @property
    def winning_trial(self) -> int:
        return winning_trial(self.trials, self.objectives[0])

    @property
    def findings(self) -> list[str]:
        return findings(self, as_options(self.winner))

    @property
    def table(self) -> pd.DataFrame:
        """The winner beside Straddled, Glorot and the baselines, best first: what `summary.csv` holds."""
        return self.summary.table

    @property
    def curves(self) -> pd.DataFrame:
        """The final test's losses, with a row for each epoch of each run."""
        return self.summary.curves

    def _repr_html_(self) -> str:
        return f"<p>{escape(' '.join(self.findings))}</p>{self.summary._repr_html_()}"


def changes(winner: TrainingConfig, base: TrainingConfig) -> dict[str, Any]:
    """The winner's initializer, and each setting in which it differs from the study's own."""
    before = as_texts(base)
    changed = [name for name, text in as_texts(winner).items() if text != before[name]]
    return {"initializer": describe(winner.initializer)} | {name: getattr(winner, name) for name in changed}


def as_options(settings: dict[str, Any]) -> str:
    """As the caller would give them to `train`."""
    options = options_of(TrainingConfig)
    texts = {name: options[name].format(value) if name in options else value for name, value in settings.items()}
    if INTERFACE.get() == "terminal":
        return " ".join(spelled(name, text) for name, text in texts.items())
    return ", ".join(spelled(name, value) for name, value in settings.items())
