"""A comparison in MLflow: a parent, a run for each initialiser, and under that a run for each seed."""

import tempfile
from pathlib import Path

from ..experiments.compare import Comparison
from ..experiments.executor import Done, Progress
from ..experiments.packaging import package, seen_rows
from ..experiments.summary import Entry, Summary
from ..experiments.tasks import Training
from ..initializers.registry import describe
from ..reports.comparison import file_name, write_matrices
from ..reports.tables import findings, readable
from .models import MODEL_TAG, log_pyfunc, save_pyfunc
from .runs import STATUS_TAG, Runs
from .training import TrainingLog


class ComparisonLog:
    """Records the events of a comparison under `parent`, and leaves heat maps in `folder`."""

    def __init__(self, runs: Runs, parent: str, comparison: Comparison, folder: Path) -> None:
        self.runs, self.parent, self.comparison, self.folder = runs, parent, comparison, folder
        self.groups: dict[str, str] = {}  # run ids, by initialiser
        self.models: dict[str, str] = {}  # logged models' ids, by initialiser
        self.logs: dict[Training, TrainingLog] = {}
        runs.settings(parent, comparison.settings)
        runs.data(parent, comparison.data)

    def record(self, event: Progress | Done) -> None:
        log = self.logs.get(event.task) or self._start(event.task)
        if isinstance(event, Progress):
            log.progress(event.points)
            return
        log.result(event.value, self.comparison.rule)
        self.runs.end(log.run_id, "FAILED" if event.value.status == "diverged" else "FINISHED")
        if entry := self.comparison.entry(describe(event.task.recipe.initializer)):
            self._end_group(entry)

    def conclude(self, summary: Summary) -> None:
        """Once the report is in the folder."""
        for name, run_id in self.groups.items():
            self.runs.figures(
                run_id, summary.row(name)[["p_value", "paired_p_value", "epochs_to_target", "seconds_to_target"]]
            )
        finals = summary.table.set_index("initializer").final_loss
        self.runs.figures(self.parent, {f"final_loss/{file_name(name)}": loss for name, loss in finals.items()})
        # Fenced, so that the UI shows it as written.
        text = "\n".join([readable(summary).to_string(index=False), "", *findings(summary)])
        self.runs.tag(self.parent, {"mlflow.note.content": f"```\n{text[:7900]}\n```"})
        if summary.best:
            self.runs.tag(self.parent, {MODEL_TAG: self.models[summary.best.name], "straddled.best": summary.best.name})
        self.runs.files(self.parent, self.folder)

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
            self._log_model(run_id, entry)
        self.runs.end(run_id, "FAILED" if entry.diverged else "FINISHED")

    def _log_model(self, run_id: str, entry: Entry) -> None:
        """That of the first run. Picking the best would only pick the kindest split."""
        result, data = entry.results[0], self.comparison.data
        self.runs.data(run_id, data)
        with tempfile.TemporaryDirectory() as scratch:
            model = package(result, Training.of(result).split(data), data)
            save_pyfunc(model, folder := Path(scratch, "model"), data.positional)
            self.models[entry.name] = log_pyfunc(
                self.runs, run_id, file_name(entry.name), folder, seen_rows(result, data)
            )
