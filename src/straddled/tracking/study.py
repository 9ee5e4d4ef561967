"""A study in MLflow: a parent with the figures and the winner, and a child for each trial."""

import math
import os
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial

from ..core.errors import StraddledError
from ..core.owners import is_alive, this_process
from ..core.spelling import called_from
from ..io.databases import sqlite_url, without_password
from ..reports.tables import shortfalls
from ..tuning.objectives import OBJECTIVES
from ..tuning.plan import StudyPlan
from ..tuning.result import StudyResult, as_options
from ..tuning.search import RunningTrial
from ..tuning.trials import status_of
from .models import log_result
from .pages import children_page
from .runs import Tracker, discard, launched_run
from .store import local_database, open_store, shell_word, store_errors
from .summaries import describe_summary, log_summary
from .tags import BEST_TAG, STATUS_TAG

ENDINGS = {"finished": "FINISHED", "pruned": "KILLED", "diverged": "FAILED"}  # of a trial's run
LAST_PARENT = "mlflow_parent"  # an attribute of the study
CURVE_POINTS = 100  # a trial's curve is thinned to this many, as a study has many


def tracked_storage(given: str | None) -> str:
    """A tracked study's storage. By default it is beside the local store, or with a server in the current folder."""
    if given:
        _refuse_logged_password()
        return given
    if os.environ.get("STRADDLED_STORAGE"):
        return os.environ["STRADDLED_STORAGE"]
    database = local_database()
    return sqlite_url(database.resolve().with_name("optuna.db") if database else Path("optuna.db"))


def _refuse_logged_password() -> None:
    """`mlflow run` logs its parameters before we start, and a parameter can be neither changed nor removed."""
    run_id = launched_run()
    if not run_id:
        return
    with store_errors():
        client = open_store()
        logged = client.get_run(run_id).data.params.get("storage", "").strip("'\"")  # it is quoted for the shell
        if without_password(logged) == logged:
            return
        discard(client, run_id)
    raise StraddledError(
        f"mlflow run has logged the storage's password in the run {run_id}, which is therefore deleted. Purge it "
        f"with `mlflow gc --run-ids {run_id}`, and give the URL in STRADDLED_STORAGE, which is never logged."
    )


class StudyLog:
    def __init__(self, tracker: Tracker, plan: StudyPlan) -> None:
        self.tracker = tracker
        self.parent = tracker.parent
        self.plan = plan
        self.trials: dict[int, str] = {}  # run ids, by number

    def begin(self, study: optuna.Study) -> None:
        """Log the settings, and end the runs of an earlier search that was killed."""
        tracker = self.tracker
        tracker.settings(self.parent, self.plan.identity | {"study": self.plan.name})
        tracker.data(self.parent, self.plan.data)
        last = study.user_attrs.get(LAST_PARENT)
        if last and is_alive(last["owner"]) is False:
            tracker.end_abandoned(last["experiment"], last["run"])
        ours = {"experiment": tracker.experiment_id, "run": self.parent, "owner": this_process()}
        study.set_user_attr(LAST_PARENT, ours)

    def trial(self, trial: FrozenTrial, running: RunningTrial) -> None:
        tracker = self.tracker
        status = status_of(trial)
        name = f"trial {trial.number}" + ("" if status == "finished" else f" ({status})")
        run_id = tracker.start(self.parent, "trial", name)
        self.trials[trial.number] = run_id
        tracker.settings(run_id, running.config.texts | {key: str(value) for key, value in trial.params.items()})
        history = running.results[0].history
        thinned = history[:: math.ceil(len(history) / CURVE_POINTS)]
        points = [*thinned[:-1], history[-1]]
        tracker.curves(run_id, [("val_loss", point.val_loss, point.epoch) for point in points])
        if status == "finished":
            tracker.measures(run_id, dict(zip(self.plan.objectives, trial.values, strict=True)))
        tracker.tag(run_id, {STATUS_TAG: status})
        tracker.end(run_id, ENDINGS[status])

    def result(self, result: StudyResult, folder: Path) -> None:
        """The files, and the winner with its model."""
        tracker = self.tracker
        summary = result.summary
        with called_from("terminal"):  # so that these read the same, whoever logged them
            options = as_options(result.winner)
            findings = result.findings
        tracker.tag(self.parent, {BEST_TAG: options})
        if result.winning_trial in self.trials:  # or else an earlier command ran it
            run_id = self.trials[result.winning_trial]
            tracker.client.update_run(run_id, name=f"trial {result.winning_trial} (winner)")
            tracker.tag(run_id, {BEST_TAG: options})
        winner = summary.entries[0]
        log_summary(tracker, summary, None if winner.diverged else winner, folder)
        model_id = None
        if not winner.diverged:
            model_id = log_result(tracker, self.parent, winner.results[0], self.plan.data, self.plan.rule)
        goal = self.plan.objectives[0]
        pages = {"Trials": children_page(tracker.experiment_id, self.parent, goal, OBJECTIVES[goal].sign > 0)}
        describe_summary(tracker, summary, findings, shortfalls(summary), model_id, pages)

    def directions(self, storage: str) -> str:
        dashboard = f"optuna-dashboard {shell_word(without_password(storage))}"
        return f"To see the study, run: {dashboard}\n{self.tracker.directions}"
