"""A study: search on part of the rows, then test the winner on the rest."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState

from ..analysis.convergence import Convergence
from ..comparison.plan import TARGET_LOSS, Comparison
from ..core.errors import StraddledError
from ..core.options import Option
from ..data.dataset import Dataset
from ..data.splits import set_aside
from ..initializers.registry import describe, resolve
from ..training.config import TrainingConfig
from ..training.engines import engine_name
from ..training.presets import config_for, rule_for
from ..training.tasks import TrainingTask
from .objectives import OBJECTIVES, objectives_named
from .spaces import Space, apply, space_for
from .storage import default_name, identities, open_study

# A third of the trials go on at each rung: after a third of the epochs, and at the first seed's end.
# An earlier rung would favour starts that only learn the column means quickly.
REDUCTION = 3
NO_PART_OF_A_STUDY = ("initializer", "engine", "device", "patience")
VALUES, PAPERS, TARGET, LABELS = "values", "papers", "target_loss", "labels"  # attributes in storage


@dataclass
class StudyPlan:
    data: Dataset  # its validation rows are those that the search never sees
    base: TrainingConfig
    space: Space
    objectives: tuple[str, ...]
    seeds: int
    rule: Convergence
    identity: dict[str, str]
    name: str
    target_loss: float | None

    @classmethod
    def plan(
        cls,
        data: Dataset,
        space: str = "straddling",
        objective: str = "final_loss",
        seeds: int = 3,
        study: str | None = None,
        preset: str | None = None,
        target_loss: float | None = None,
        storage: str | None = None,
        **settings: Any,
    ) -> "StudyPlan":
        Option("seeds", int, 3, at_least=1).check(seeds)
        TARGET_LOSS.check(target_loss)
        base = config_for(data, "straddled", preset, **settings | {"patience": None})
        objectives = objectives_named(objective)
        data, searched = set_aside(data, base.seed), space_for(space, base)
        TrainingTask(base).check(replace(data, validation=None))
        if "separability" in objectives and not _separable(data, base):
            raise StraddledError("separability needs --label with classes, and an autoencoder with an encoder.")
        unfit = {name: error for name in searched.initializers if (error := _refusal(data, base, name))}
        if unfit and space != "initializers":
            raise next(iter(unfit.values()))
        searched = searched.without(set(unfit))
        for key, values in searched.training_extremes.items():
            for value in values:
                engine_name(apply(base, {"initializer": "straddled", key: value}))
        identity = {
            "data": f"{data.digest} with {data.validation and data.validation.digest}",
            "label": str(data.label_name),
            "space": str(searched),
            "objective": ",".join(objectives),
            "target": str(target_loss),
            "seeds": str(seeds),
            **{key: text for key, text in base.texts.items() if key not in NO_PART_OF_A_STUDY},
        }

        def name_for(identity: dict[str, str]) -> str:
            return study or default_name(f"{Path(data.name).stem}-{Path(space).stem}", identity)

        # A study of every initialiser keeps those that it began with, as Optuna's choices cannot change.
        for name, stored in identities(storage).items() if storage and space == "initializers" else ():
            older = searched.without(set(searched.initializers) - set(stored["space"].partition(";")[0].split(",")))
            if name == name_for(then := identity | {"space": str(older)}):
                searched, identity = older, then
                break
        rule = rule_for(data, base, preset)
        return cls(data, base, searched, objectives, seeds, rule, identity, name_for(identity), target_loss)

    @property
    def rungs(self) -> list[int]:
        """The epochs at which a trial may be pruned. A loss curve says nothing of separability or of a front."""
        if len(self.objectives) > 1 or "separability" in self.objectives or self.base.epochs < REDUCTION:
            return []
        return [self.base.epochs // REDUCTION * REDUCTION**power for power in range(2)]

    def open(self, url: str) -> optuna.Study:
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=[*self.rungs, 1][0], reduction_factor=REDUCTION)
        directions = [OBJECTIVES[name].direction for name in self.objectives]
        study = open_study(self.name, url, self.identity, directions, pruner, self.base.seed)
        if TrainingTask(self.base).classifies or "separability" in self.objectives:
            if study.user_attrs.get(LABELS, digest := self.data.labels_digest) != digest:
                raise StraddledError(f"The study {self.name!r} had other labels. Choose another --study.")
            study.set_user_attr(LABELS, digest)
        return study

    def winner(self, study: optuna.Study) -> TrainingConfig:
        """The best trial by the first objective."""
        sign = 1 if OBJECTIVES[self.objectives[0]].direction == "minimize" else -1
        sound = [
            trial for trial in study.get_trials(states=[TrialState.COMPLETE]) if not trial.user_attrs.get("diverged")
        ]
        if not sound:
            raise StraddledError(
                "No trial has finished without diverging. Run more --trials, or lower --learning-rate."
            )
        return apply(self.base, min(sound, key=lambda trial: sign * trial.values[0]).user_attrs[VALUES])

    def final(self, winner: TrainingConfig, runs: int) -> Comparison:
        """The winner, which comes first, beside Straddled and Glorot: on fresh seeds, and on the rows set aside."""
        tuned = replace(winner, initializer=self.base.initializer) != self.base
        configs = {describe(winner.initializer) + " (tuned)" * tuned: winner}
        configs |= {name: replace(self.base, initializer=resolve(name)) for name in ("straddled", "glorot_uniform")}
        fresh = range(self.seeds, self.seeds + runs)
        tasks = {name: [TrainingTask(config, run) for run in fresh] for name, config in configs.items()}
        return Comparison(self.data, tasks, self.rule, self.target_loss)


def _refusal(data: Dataset, base: TrainingConfig, name: str) -> StraddledError | None:
    try:
        TrainingTask(replace(base, initializer=resolve(name))).check(data)
    except StraddledError as error:
        return error
    return None


def _separable(data: Dataset, base: TrainingConfig) -> bool:
    task = TrainingTask(base)
    blueprint = task.blueprint(data)
    return bool(len(data.classes)) and not task.classifies and (not blueprint or hasattr(blueprint.make(), "encoder"))
