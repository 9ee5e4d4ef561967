"""One trained autoencoder, held against the baselines."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.convergence import Convergence
from ..core.errors import listing
from ..data.dataset import Dataset
from ..data.logs import Log
from ..data.splits import Split, validation_rows
from ..detection.contamination import UNKNOWN
from ..detection.labels import anomaly_class, commonest, detection, label_text
from ..detection.model import Assessment, Model
from ..detection.series.packaging import assess_windows, package_log
from ..initializers.registry import describe
from ..training.history import RunResult
from ..training.tasks import TrainingTask
from .baselines import BaselinesTask
from .summary import InitializerRuns, Summary, summarize


@dataclass(frozen=True, eq=False, repr=False)
class TrainingResult:
    """What `straddled.train` returns. It prints as a few sentences, and shows in a notebook as a table.

    Attributes:
        model: The trained model, with `predict` and `save`. For any architecture but dense, the framework's own
            model is its attribute `model`.
        run_id: The MLflow run, or None if it was not tracked.
    """

    model: Any
    task: TrainingTask
    run: RunResult
    data: Dataset
    split: Split
    rule: Convergence
    run_id: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        """What `summary.csv` holds: a row for the model, and one for each baseline."""
        return self.summary.table

    @property
    def curves(self) -> pd.DataFrame:
        """What `curves.csv` holds: the losses of each epoch."""
        return summarize([self._runs], [], self.rule).curves

    @cached_property
    def summary(self) -> Summary:
        summary = summarize([self._runs], [BaselinesTask(self.task).measure(self.data, self.split)], self.rule)
        for name, value in self.measures.items():
            summary.table.loc[0, name] = value
        return summary

    @cached_property
    def assessment(self) -> Assessment | None:
        """Of the validation rows, where the model gives scores and they have labels."""
        if not isinstance(self.model, Model) or self.split.labels is None:
            return None
        if self.data.log:
            return self._assessed_forward(self.data.log)
        task = self.task
        rows = validation_rows(self.data, self.split.scaler, task.config.seed, task.run, task.tuning)
        return self.model.assess_scaled(rows)

    def _assessed_forward(self, log: Log) -> Assessment:
        """The model has learned from the log's last rows too, so one that has not is judged in its place."""
        apart = self.data.validation
        if apart and apart.log:
            return assess_windows(self.model, apart.log, apart.usable)
        model = package_log(self.run.network, self.split, log, self.model.quantile, UNKNOWN, is_refitted=False)
        return assess_windows(model, log, self.data.usable[-len(self.split.validation) :])

    @cached_property
    def measures(self) -> dict[str, float]:
        measures: dict[str, float] = {"kept_epoch": self.run.kept_epoch}
        if isinstance(self.model, Model):
            measures["threshold"] = self.model.threshold()
        if self.assessment:
            measures |= detection(self.assessment.score, self.split.labels, self._anomaly)
        return measures

    @property
    def _runs(self) -> InitializerRuns:
        return InitializerRuns(describe(self.run.config.initializer), [self.run])

    @property
    def _anomaly(self) -> object:
        return anomaly_class((self.data.validation or self.data).labels, commonest(self.data.labels))

    def __str__(self) -> str:
        return "\n".join([*self._about_scaling(), self.training_in_words(), *self._about_detection()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        sentences = escape(str(self)).replace("\n", "<br>")
        return f"<p>{sentences}</p>{self.table.dropna(axis=1, how='all').to_html(index=False, na_rep='')}"

    def training_in_words(self) -> str:
        run = self.run
        what = run.config.texts["architecture"]
        if isinstance(self.model, Model):
            what = "-".join(map(str, self.model.network.architecture.widths))
        initializer = describe(run.config.initializer)
        lines = [
            f"Trained {what} from {initializer} for {len(run.history) - 1} epochs, and kept epoch {run.kept_epoch}."
        ]

        baselines = self.summary.baselines
        names = {"baseline:pca": "PCA of the same width"}
        names["baseline:mean"] = "class shares" if run.config.classifies else "column means"
        rivals = "; ".join(f"{name}: {baselines[key]:.4g}" for key, name in names.items() if key in baselines)
        lines.append(f"Validation loss: {run.kept.val_loss:.4g}" + (f" ({rivals})." if rivals else "."))
        if run.kept.val_loss >= baselines.get("baseline:pca", float("inf")):
            lines.append("The network does not beat PCA.")
        if "accuracy" in run.measures:
            lines.append(f"Accuracy: {run.measures['accuracy']:.3f}.")
        return "\n".join(lines)

    def _about_scaling(self) -> list[str]:
        findings = {
            "Glitches, which were not learned from": self.split.glitches.features,
            "Heavy tails, which are scaled like logarithms": self.split.scaler.bends.features,
            "Constant, so that any change counts": self.split.scaler.constants,
        }
        names = np.array(self.data.schema.features)
        return [f"{finding}: {listing(names[features])}." for finding, features in findings.items() if len(features)]

    def _about_detection(self) -> list[str]:
        if not isinstance(self.model, Model):
            return []
        share = 100 * (1 - self.model.quantile)
        about = "with a margin for a log's changes, under" if self.data.log else "about"
        lines = [f"Scores above {self.model.threshold():.3g} are flagged: {about} {share:.3g}% of rows like these."]
        label = (self.data.validation or self.data).label_name
        if "auroc" in self.measures:
            lines.append(
                f"For {label} = {label_text(self._anomaly)}: AUROC {self.measures['auroc']:.4f} and average precision "
                f"{self.measures['average_precision']:.4f}, on {len(self.split.validation):,} validation rows."
            )
        elif self.assessment:
            lines.append(f"No AUROC: that takes two values of {label} in the validation rows, one plainly normal.")
        return lines
