"""A comparison in MLflow: a parent, a run for each initialiser, and under that a run for each seed."""

from collections.abc import Generator
from pathlib import Path

from ..experiments.compare import Comparison
from ..experiments.executor import Done, Progress
from ..experiments.summary import Entry, Summary
from ..experiments.tasks import Training
from ..initializers.registry import describe
from ..reports.comparison import write_matrices, write_report, write_tables
from ..reports.tables import in_words
from .models import MODEL_TAG, log_result
from .runs import STATUS_TAG, Runs
from .training import TrainingLog

AGAINST_OTHERS = ["p_value", "paired_p_value", "epochs_to_target", "seconds_to_target"]


def log_summary(runs: Runs, run_id: str, summary: Summary, folder: Path) -> None:
    # Fenced, so that the UI shows it as written.
    runs.tag(run_id, {"mlflow.note.content": f"```\n{in_words(summary, explained=False)[:7900]}\n```"})
    runs.files(run_id, folder)


class ComparisonLog:
    """Records a comparison as it runs, and leaves its files in `folder`."""

    def __init__(self, runs: Runs, comparison: Comparison, folder: Path) -> None:
        self.runs, self.parent, self.comparison, self.folder = runs, runs.parent, comparison, folder
        self.groups: dict[str, str] = {}  # run ids, by initialiser
        self.models: dict[str, str] = {}  # logged models' ids, by initialiser
        self.logs: dict[Training, TrainingLog] = {}
        runs.settings(self.parent, comparison.settings)
        runs.data(self.parent, comparison.data)

    def follow(self, events: Generator[Progress | Done, None, None]) -> Summary:
        """Whatever happens, the tables of the initialisers that have finished are written."""
        comparison = self.comparison
        try:
            for event in events:
                self._record(event)
        finally:
            events.close()  # ends the workers at once
            if any(map(comparison.entry, comparison.tasks)):
                write_tables(summary := comparison.summary(), self.folder)
        write_report(summary, comparison.data, comparison.settings, self.folder)
        for name, run_id in self.groups.items():
            self.runs.figures(run_id, summary.row(name)[AGAINST_OTHERS])
        if summary.best:
            self.runs.tag(self.parent, {MODEL_TAG: self.models[summary.best.name], "straddled.best": summary.best.name})
        log_summary(self.runs, self.parent, summary, self.folder)
        return summary

    def _record(self, event: Progress | Done) -> None:
        log = self.logs.get(event.task) or self._start(event.task)
        if isinstance(event, Progress):
            log.progress(event.points)
            return
        log.result(event.value, self.comparison.rule)
        self.runs.end(log.run_id, "FAILED" if event.value.status == "diverged" else "FINISHED")
        if entry := self.comparison.entry(describe(event.task.recipe.initializer)):
            self._end_group(entry)

    def _start(self, task: Training) -> TrainingLog:
        name = describe(task.recipe.initializer)
        if name not in self.groups:
            self.groups[name] = self.runs.start(self.parent, "initializer", name)
        rate = f" rate {task.recipe.learning_rate:g}" if task.tuning else ""
        run_id = self.runs.start(self.groups[name], "seed", f"{name}{rate} run {task.run}")
        self.runs.settings(run_id, task.recipe.texts | {"run": str(task.run)})
        self.logs[task] = TrainingLog(self.runs, run_id)
        return self.logs[task]

    def _end_group(self, entry: Entry) -> None:
        run_id = self.groups[entry.name]
        self.runs.settings(run_id, entry.results[0].recipe.texts)
        self.runs.figures(run_id, entry.figures(self.comparison.rule))
        self.runs.tag(run_id, {STATUS_TAG: "diverged" if entry.diverged else "finished"})
        if entry.sound:
            means = {f"mean_{key}": entry.curves(key).mean(axis=0) for key in ("train_loss", "val_loss")}
            self.runs.metrics(run_id, [(key, value, at) for key in means for at, value in enumerate(means[key])])
            self.runs.client.log_artifact(run_id, str(write_matrices(entry, self.folder)))
        if not entry.diverged:
            self.runs.data(run_id, self.comparison.data)
            # The first run's model: picking the best run would only pick the kindest split.
            self.models[entry.name] = log_result(self.runs, run_id, entry.results[0], self.comparison.data)
        self.runs.end(run_id, "FAILED" if entry.diverged else "FINISHED")
