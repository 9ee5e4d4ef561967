"""A comparison in MLflow: a parent, a run for each initializer, and under that a run for each seed."""

import math
import shutil
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from ..comparison.plan import Comparison
from ..comparison.summary import Summary
from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from ..parallel.executor import Done, Progress
from ..reports.comparison import write_comparison
from ..reports.report import heat_maps_name
from ..reports.tables import findings
from ..training.records import write_result
from ..training.tasks import TrainingTask
from .claims import PULSE_SECONDS, disown, own, pulse
from .logged import log_as_best, log_quality
from .models import log_result
from .pages import children_page
from .resuming import IDENTITY_TAG, claim_interrupted, give_way_to_twin, has_ended, identity, spools, take_back
from .runs import Tracker, tracked
from .store import FAILURES, failure, store_errors
from .summaries import AGAINST_OTHERS, describe_summary, log_mean_curves, log_summary
from .tags import BEST_TAG, FORMAT, FORMAT_TAG, MODEL_TAG, NAME_TAG, STATUS_TAG
from .training import TrainingLog

Events = Generator[Progress | Done, None, None]


@contextmanager
def comparison_log(comparison: Comparison, folder: Path, resume: bool) -> Iterator["ComparisonLog"]:
    """With `resume`, the comparison gets the results that the store already has."""
    earlier = partial(claim_interrupted, comparison=comparison) if resume else None
    with tracked("compare", f"compare {comparison.data.name}", earlier) as tracker:
        log = ComparisonLog(tracker, comparison, folder)
        if tracker.resumed:
            log.resume()
        else:
            log.begin()
            if resume:
                give_way_to_twin(tracker, comparison)
        yield log
    with store_errors():
        disown(tracker.client, tracker.parent)


class ComparisonLog:
    """Records a comparison as it runs, and leaves its files in `folder`. If the store fails, training goes on."""

    def __init__(self, tracker: Tracker, comparison: Comparison, folder: Path) -> None:
        self.tracker = tracker
        self.parent = tracker.parent
        self.comparison = comparison
        self.folder = folder
        self.names = {task: name for name, tasks in comparison.tasks.items() for task in tasks}
        self.groups: dict[str, str] = {}  # run ids, by initializer
        self.models: dict[str, str] = {}  # logged models' ids, by initializer
        self.logs: dict[TrainingTask, TrainingLog] = {}
        self.failure: Exception | None = None
        self.pulsed_at = -math.inf
        self.began = tracker.client.get_run(self.parent).info.start_time

    @property
    def directions(self) -> str:
        return self.tracker.directions

    def begin(self) -> None:
        own(self.tracker.client, self.parent)
        self.tracker.settings(self.parent, self.comparison.settings)
        self.tracker.data(self.parent, self.comparison.data)
        self.tracker.tag(self.parent, {IDENTITY_TAG: identity(self.comparison)})

    def resume(self) -> None:
        """Take back what had finished, and log whatever of it the store has missed."""
        comparison = self.comparison
        groups, logged = take_back(self.tracker, comparison, {self._title(task): task for task in self.names})
        for name, group in groups.items():
            self.groups[name] = group.info.run_id
            if not (has_ended(group) and logged.issuperset(comparison.tasks[name])):
                self.tracker.reopen(group.info.run_id)
            elif MODEL_TAG in group.data.tags:
                self.models[name] = group.data.tags[MODEL_TAG]
        for task, result in comparison.results.items():
            if task not in logged:
                self._pulse()
                self._log_result(Done(task, result))
        for spool in spools(self.parent):
            shutil.rmtree(spool, ignore_errors=True)
        for name, run_id in self.groups.items():
            if run_id in self.tracker.open:
                self._end_group_if_whole(name)

    def follow(self, events: Events) -> Summary:
        """Log the comparison's events to its end, and write its files."""
        summary = write_comparison(self.comparison, self._logged(events), self.folder)
        if self.failure:
            kept = listing(path for path in spools(self.parent) if path.exists())
            raise StraddledError(
                f"{failure(self.failure)} Training went on to its end, and what the store missed is in {kept}. "
                f"Once it works, run the same here with {spelled('resume', True)} to log that."
            )
        self._log_ranking(summary)
        self._log_parent(summary)
        return summary

    def _log_ranking(self, summary: Summary) -> None:
        """What an initializer's run can be given only when all have ended."""
        tracker = self.tracker
        for rank, entry in enumerate(summary.ranked, 1):
            run_id = self.groups[entry.name]
            tracker.measures(run_id, summary.row(entry.name)[AGAINST_OTHERS])
            if entry.name in self.models:
                log_quality(tracker, run_id, self.models[entry.name], {"rank": rank})
            if entry.sound:
                tracker.client.log_artifact(run_id, str(self.folder / heat_maps_name(entry.name)))
            if entry.sound and tracker.resumed:  # in format 1 its curves had other names
                log_mean_curves(tracker, run_id, entry)

    def _log_parent(self, summary: Summary) -> None:
        tracker = self.tracker
        model_id = tracker.client.get_run(self.parent).data.tags.get(MODEL_TAG)  # if it has finished before
        if summary.best:
            model_id = model_id or log_as_best(tracker, self.models[summary.best.name])
            tracker.tag(self.parent, {BEST_TAG: summary.best.name})
        log_summary(tracker, summary, summary.best, self.folder)
        initializers = partial(children_page, tracker.experiment_id, self.parent, "final_loss")
        pages = {"Initializers": initializers(), "Loss curves": initializers(mode="CHART")}
        headline, *others = findings(summary)
        describe_summary(tracker, summary, [headline], others, model_id, pages)
        tracker.tag(self.parent, {FORMAT_TAG: str(FORMAT)})

    def _logged(self, events: Events) -> Events:
        with closing(events):
            for event in events:
                if not self.failure:
                    try:
                        self._record(event)
                    except FAILURES as error:
                        self.failure = error
                if self.failure and isinstance(event, Done):
                    self._spool(event)
                yield event

    def _record(self, event: Progress | Done) -> None:
        self._pulse()
        if isinstance(event, Progress):
            self._log_of(event.task).progress(event.points)
        else:
            self._log_result(event)
            self._end_group_if_whole(self.names[event.task])

    def _spool(self, event: Done) -> None:
        place = self.comparison.trainings.index(event.task)
        for spool in spools(self.parent):
            with suppress(OSError):
                spool.mkdir(0o700, exist_ok=True)
                write_result(event.value, spool / str(place))
                return

    def _pulse(self) -> None:
        if time.monotonic() > self.pulsed_at + PULSE_SECONDS:
            self.pulsed_at = time.monotonic()
            pulse(self.tracker.client, self.parent)

    def _log_result(self, event: Done) -> None:
        log = self._log_of(event.task)
        log.result(event.value, self.comparison.rule)
        self.tracker.end(log.run_id, "FAILED" if event.value.status == "diverged" else "FINISHED")

    def _title(self, task: TrainingTask) -> str:
        rate = f" rate {task.config.learning_rate:.15g}" if task.tuning else ""
        return f"{self.names[task]}{rate} run {task.run}"

    def _log_of(self, task: TrainingTask) -> TrainingLog:
        name = self.names[task]
        if name not in self.groups:
            self.groups[name] = self.tracker.start(self.parent, "initializer", name, {NAME_TAG: name})
        if task not in self.logs:
            # The UI lists the latest 100 runs. Dated from the comparison's start, seeds never hide an initializer.
            began = self.began - 1 - task.run
            title = self._title(task)
            run_id = self.tracker.start(self.groups[name], "seed", title, {NAME_TAG: title}, began)
            self.tracker.settings(run_id, task.config.texts | {"run": str(task.run)})
            self.logs[task] = TrainingLog(self.tracker, run_id)
        return self.logs[task]

    def _end_group_if_whole(self, name: str) -> None:
        entry = self.comparison.entry(name)
        if not entry:
            return
        tracker = self.tracker
        data = self.comparison.data
        rule = self.comparison.rule
        run_id = self.groups[name]
        known = tracker.client.get_run(run_id).data  # a command that was cut short may have logged some of this
        if not known.params:
            tracker.settings(run_id, entry.results[0].config.texts)
        tracker.measures(run_id, entry.figures(rule))
        if entry.sound:
            log_mean_curves(tracker, run_id, entry)
        if not entry.diverged:
            tracker.data(run_id, data)
            # The first run's model: picking the best run would only pick the kindest split.
            self.models[name] = known.tags.get(MODEL_TAG) or log_result(tracker, run_id, entry.results[0], data, rule)
        tracker.tag(run_id, {STATUS_TAG: "diverged" if entry.diverged else "finished"})
        tracker.end(run_id, "FAILED" if entry.diverged else "FINISHED")
