"""A comparison in MLflow: a parent, a run for each initialiser, and under that a run for each seed."""

import shutil
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from ..comparison.plan import Comparison
from ..comparison.summary import InitializerRuns, Summary
from ..core.errors import StraddledError, listing
from ..parallel.executor import Done, Progress
from ..reports.comparison import write_comparison, write_matrices
from ..reports.tables import in_words
from ..training.records import write_result
from ..training.tasks import TrainingTask
from .models import log_result
from .resuming import IDENTITY_TAG, PULSE_SECONDS, PULSE_TAG, has_ended, identity, interrupted, spools, take_back
from .runs import MODEL_TAG, STATUS_TAG, Tracker, tracked
from .store import FAILURES, failure
from .training import TrainingLog

AGAINST_OTHERS = ["p_value", "paired_p_value", "epochs_to_target", "seconds_to_target"]


def log_summary(runs: Tracker, run_id: str, summary: Summary, folder: Path) -> None:
    # Fenced, so that the UI shows it as written.
    runs.tag(run_id, {"mlflow.note.content": f"```\n{in_words(summary, explained=False)[:7900]}\n```"})
    runs.files(run_id, folder)


@contextmanager
def comparison_log(comparison: Comparison, folder: Path, resume: bool) -> Iterator["ComparisonLog"]:
    """With `resume`, the comparison gets the results that the store already has."""
    earlier = partial(interrupted, comparison=comparison) if resume else None
    with tracked("compare", f"compare {comparison.data.name}", earlier) as runs:
        yield ComparisonLog(runs, comparison, folder)


class ComparisonLog:
    """Records a comparison as it runs, and leaves its files in `folder`. If the store fails, training goes on."""

    def __init__(self, runs: Tracker, comparison: Comparison, folder: Path) -> None:
        self.runs, self.parent, self.comparison, self.folder = runs, runs.parent, comparison, folder
        self.names = {task: name for name, tasks in comparison.tasks.items() for task in tasks}
        self.groups: dict[str, str] = {}  # run ids, by initialiser
        self.models: dict[str, str] = {}  # logged models' ids, by initialiser
        self.logs: dict[TrainingTask, TrainingLog] = {}
        self.failure: Exception | None = None
        self.pulse = 0.0
        if runs.resumed:
            self._resume()
        else:
            runs.settings(self.parent, comparison.settings)
            runs.data(self.parent, comparison.data)
            runs.tag(self.parent, {IDENTITY_TAG: identity(comparison)})

    def follow(self, events: Generator[Progress | Done, None, None]) -> Summary:
        """Log the comparison's events to its end, and write its files."""
        summary = write_comparison(self.comparison, self._logged(events), self.folder)
        if self.failure:
            kept = listing(path for path in spools(self.parent) if path.exists())
            raise StraddledError(
                f"{failure(self.failure)} Training went on to its end, and what the store missed is in {kept}. "
                "Once it works, run the same command here with --resume to log that."
            ) from self.failure
        for name, run_id in self.groups.items():
            self.runs.figures(run_id, summary.row(name)[AGAINST_OTHERS])
        if summary.best:
            self.runs.tag(self.parent, {MODEL_TAG: self.models[summary.best.name], "straddled.best": summary.best.name})
        log_summary(self.runs, self.parent, summary, self.folder)
        return summary

    @property
    def directions(self) -> str:
        return self.runs.directions

    def _logged(self, events: Generator[Progress | Done, None, None]) -> Generator[Progress | Done, None, None]:
        with closing(events):
            for event in events:
                self._keep(event)
                yield event

    def _resume(self) -> None:
        comparison, runs = self.comparison, self.runs
        groups, logged = take_back(runs, comparison, {self._title(task): task for task in self.names})
        for name, group in groups.items():
            self.groups[name] = group.info.run_id
            if not (has_ended(group) and logged.issuperset(comparison.tasks[name])):
                runs.reopen(group.info.run_id)
            elif MODEL_TAG in group.data.tags:
                self.models[name] = group.data.tags[MODEL_TAG]
        for task in [task for task in comparison.results if task not in logged]:
            self._log_result(Done(task, comparison.results[task]))
        for spool in spools(self.parent):
            shutil.rmtree(spool, ignore_errors=True)
        for name, run_id in self.groups.items():
            if (entry := comparison.entry(name)) and run_id in runs.open:
                self._end_group(entry)

    def _keep(self, event: Progress | Done) -> None:
        if not self.failure:
            try:
                self._record(event)
            except FAILURES as error:
                self.failure = error
        if not (self.failure and isinstance(event, Done)):
            return
        for spool in spools(self.parent):
            with suppress(OSError):
                spool.mkdir(0o700, exist_ok=True)
                write_result(event.value, spool / str(self.comparison.trainings.index(event.task)))
                return

    def _record(self, event: Progress | Done) -> None:
        if time.time() > self.pulse + PULSE_SECONDS:
            self.pulse = time.time()
            self.runs.tag(self.parent, {PULSE_TAG: f"{self.pulse:.0f}"})
        if isinstance(event, Progress):
            self._log_of(event.task).progress(event.points)
            return
        self._log_result(event)
        if entry := self.comparison.entry(self.names[event.task]):
            self._end_group(entry)

    def _log_result(self, event: Done) -> None:
        (log := self._log_of(event.task)).result(event.value, self.comparison.rule)
        self.runs.end(log.run_id, "FAILED" if event.value.status == "diverged" else "FINISHED")

    def _title(self, task: TrainingTask) -> str:
        rate = f" rate {task.config.learning_rate:.15g}" if task.tuning else ""
        return f"{self.names[task]}{rate} run {task.run}"

    def _log_of(self, task: TrainingTask) -> TrainingLog:
        if task not in self.logs:
            if (name := self.names[task]) not in self.groups:
                self.groups[name] = self.runs.start(self.parent, "initializer", name)
            run_id = self.runs.start(self.groups[name], "seed", self._title(task))
            self.runs.settings(run_id, task.config.texts | {"run": str(task.run)})
            self.logs[task] = TrainingLog(self.runs, run_id)
        return self.logs[task]

    def _end_group(self, entry: InitializerRuns) -> None:
        run_id, runs = self.groups[entry.name], self.runs
        known = runs.client.get_run(run_id).data  # a command that was cut short may have logged some of this
        if not known.params:
            runs.settings(run_id, entry.results[0].config.texts)
        runs.figures(run_id, entry.figures(self.comparison.rule))
        if entry.sound:
            for key in ("train_loss", "val_loss"):
                done = len(runs.client.get_metric_history(run_id, f"mean_{key}")) if known.params else 0
                runs.metrics(run_id, [(f"mean_{key}", v, at) for at, v in enumerate(entry.curves(key).mean(0))][done:])
            runs.client.log_artifact(run_id, str(write_matrices(entry, self.folder)))
        if not entry.diverged:
            runs.data(run_id, data := self.comparison.data)
            # The first run's model: picking the best run would only pick the kindest split.
            self.models[entry.name] = known.tags.get(MODEL_TAG) or log_result(runs, run_id, entry.results[0], data)
        runs.tag(run_id, {STATUS_TAG: "diverged" if entry.diverged else "finished"})
        runs.end(run_id, "FAILED" if entry.diverged else "FINISHED")
