"""A study in MLflow: a parent with the plots and the winner, and a child for each trial."""

import optuna
from optuna.trial import FrozenTrial, TrialState

from ..core.owners import is_alive, this_process
from ..tuning.plan import StudyPlan
from ..tuning.search import RunningTrial
from .runs import STATUS_TAG, Tracker
from .store import local_database

LAST_PARENT = "mlflow_parent"
CURVE_POINTS = 100  # a trial's curve is thinned to this many, as a study has many


def default_storage() -> str:
    """Beside the local store, past any link to it; with a server, in the current folder."""
    database = local_database()
    return f"sqlite:///{database.resolve().with_name('optuna.db') if database else 'optuna.db'}"


class StudyLog:
    def __init__(self, runs: Tracker, plan: StudyPlan, study: optuna.Study) -> None:
        self.runs, self.objectives = runs, plan.objectives
        runs.settings(runs.parent, plan.identity | {"study": plan.name})
        runs.data(runs.parent, plan.data)
        if (last := study.user_attrs.get(LAST_PARENT)) and is_alive(last["owner"]) is False:
            runs.end_abandoned(last["experiment"], last["run"])
        study.set_user_attr(
            LAST_PARENT, {"experiment": runs.experiment_id, "run": runs.parent, "owner": this_process()}
        )

    def record(self, trial: FrozenTrial, attempt: RunningTrial) -> None:
        runs, history = self.runs, attempt.results[0].history
        run_id = runs.start(runs.parent, "trial", f"trial {trial.number}")
        runs.settings(run_id, attempt.config.texts | {key: str(value) for key, value in trial.params.items()})
        points = history[:: -(-len(history) // CURVE_POINTS)]
        runs.metrics(run_id, [("val_loss", point.val_loss, point.epoch) for point in [*points[:-1], history[-1]]])
        status = (
            "pruned"
            if trial.state == TrialState.PRUNED
            else "diverged"
            if trial.user_attrs.get("diverged")
            else "finished"
        )
        if status == "finished":
            runs.figures(run_id, dict(zip(self.objectives, trial.values, strict=True)))
        runs.tag(run_id, {STATUS_TAG: status})
        runs.end(run_id, "FAILED" if status == "diverged" else "FINISHED")
