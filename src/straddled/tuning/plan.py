"""A study: search on part of the rows, then test the winner on the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import optuna

from ..analysis.convergence import Convergence
from ..comparison.plan import TARGET_LOSS, Comparison
from ..core.errors import StraddledError, differences
from ..core.options import Option
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.earlier import earlier_readings, earlier_scale
from ..data.splits import set_aside
from ..initializers.registry import describe, resolve
from ..training.config import TrainingConfig
from ..training.engines import engine_name
from ..training.presets import preset_for
from ..training.tasks import TrainingTask
from .objectives import OBJECTIVES, objectives_named
from .ranges import extremes
from .spaces import Space, apply, space_for
from .storage import Identity, default_name, identities, in_memory, open_storage, open_study, storage_errors
from .trials import POINT, finished_trials

# A third of the trials go on at each rung: after a third of the epochs, and at the first seed's end.
# An earlier rung would favour initializers that only learn the column means quickly.
REDUCTION = 3
SEEDS = Option("seeds", int, 3, at_least=1)
NO_PART_OF_A_STUDY = ("initializer", "engine", "device", "patience")
LABELS = "labels"  # an attribute of a study
ROLES = "roles"  # another, which the studies of release 0.2.0 lack


@dataclass(frozen=True)
class StudyPlan:
    data: Dataset  # its validation rows are those that the search never sees
    base: TrainingConfig
    space: Space
    space_name: str
    objectives: tuple[str, ...]
    seeds: int
    rule: Convergence
    target_loss: float | None
    given_name: str | None

    @classmethod
    def plan(
        cls,
        data: Dataset,
        space: str | PathLike = "straddling",
        objective: str | Sequence[str] = "final_loss",
        seeds: int = SEEDS.default,
        study: str | None = None,
        preset: str | None = None,
        target_loss: float | None = None,
        storage: str | None = None,
        **settings: Any,
    ) -> "StudyPlan":
        """`settings` are the fields of TrainingConfig. A study in `storage` that this one continues has its say."""
        SEEDS.check(seeds)
        TARGET_LOSS.check(target_loss)
        if settings.get("patience"):
            raise StraddledError(f"A study trains for a fixed number of epochs. Leave out {spelled('patience')}.")
        chosen = preset_for(data, preset, settings, comparing=True)
        base = chosen.config("straddled")
        objectives = objectives_named(objective)
        whole = data
        data = set_aside(whole, base.seed)
        TrainingTask(base).check(replace(data, validation=None))
        if "separability" in objectives and not _separable(data, base):
            raise StraddledError(
                f"separability needs {spelled('label')} with classes, and an autoencoder with an encoder."
            )
        searched = _trainable_space(str(space), data, base)
        plan = cls(data, base, searched, Path(space).stem, objectives, seeds, chosen.rule(), target_loss, study)

        stored = identities(storage) if storage else {}
        plan = plan._continuing(stored)
        if storage:
            plan._refuse_if_read_otherwise(whole, stored, storage)
        if plan.space.is_one_point and plan.name not in stored:
            raise StraddledError(
                f"{Path(space).name} leaves nothing to search: it gives no range, and none is declared. "
                "Give one, such as gain = {low = 0.5, high = 2.0}, or use compare."
            )
        return plan

    @property
    def identity(self) -> Identity:
        """What a study is stamped with, and must keep. Stored studies are known by it, so it must not change."""
        validation = self.data.validation.digest if self.data.validation else None
        return {
            "data": f"{self.data.digest} with {validation}",
            "label": str(self.data.label_name),
            "space": str(self.space),
            "objective": ",".join(self.objectives),
            "target": str(self.target_loss),
            "seeds": str(self.seeds),
            **{key: text for key, text in self.base.texts.items() if key not in NO_PART_OF_A_STUDY},
        }

    @property
    def name(self) -> str:
        return self.given_name or default_name(self._prefix, self.identity)

    @property
    def _prefix(self) -> str:
        return f"{Path(self.data.name).stem}-{self.space_name}"

    @property
    def rungs(self) -> list[int]:
        """The epochs at which a trial may be pruned. A loss curve says nothing of separability or of a front."""
        if len(self.objectives) > 1 or "separability" in self.objectives or self.base.epochs < REDUCTION:
            return []
        first = self.base.epochs // REDUCTION
        return [first, first * REDUCTION]

    def open(self, url: str | None) -> optuna.Study:
        """The study in that storage, or else in memory."""
        storage = open_storage(url) if url else in_memory(self.given_name, self.identity)
        first_rung = self.rungs[0] if self.rungs else 1
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=first_rung, reduction_factor=REDUCTION)
        directions = [OBJECTIVES[name].direction for name in self.objectives]
        known_as = [self.identity, self._as_written().identity]
        with storage_errors(url):
            study = open_study(self.name, storage, known_as, directions, pruner, self.base.seed)
            if not study.get_trials(deepcopy=False):
                study.set_user_attr(ROLES, dict(Counter(self.data.schema.kinds.values())))
            if self.base.classifies or "separability" in self.objectives:
                self._check_labels(study)
        return study

    def winner(self, study: optuna.Study) -> TrainingConfig:
        """The best trial by the first objective."""
        finished = finished_trials(study)
        if not finished:
            raise StraddledError(
                f"No trial has finished without diverging. Run more {spelled('trials')}, "
                f"or lower {spelled('learning_rate')}."
            )
        sign = OBJECTIVES[self.objectives[0]].sign
        best = min(finished, key=lambda trial: sign * trial.values[0])
        return apply(self.base, best.user_attrs[POINT])

    def final(self, winner: TrainingConfig, runs: int) -> Comparison:
        """The winner, which comes first, beside Straddled and Glorot: on fresh seeds, and on the rows set aside."""
        title = describe(winner.initializer)
        if replace(winner, initializer=self.base.initializer) != self.base:
            title += " (tuned)"
        configs = {title: winner}
        for name in ("straddled", "glorot_uniform"):
            configs[name] = replace(self.base, initializer=resolve(name))
        fresh = range(self.seeds, self.seeds + runs)
        tasks = {name: [TrainingTask(config, run) for run in fresh] for name, config in configs.items()}
        return Comparison(self.data, tasks, self.rule, self.target_loss)

    def _continuing(self, stored: dict[str, Identity]) -> "StudyPlan":
        """This plan, as the continuation of a stored study whose space was read otherwise when it began."""
        if self.space_name == "initializers" and not self.space.empty_tables:
            # It keeps the initializers that it began with, as Optuna's choices cannot change.
            for name, identity in stored.items():
                began_with = identity["space"].partition(";")[0].split(",")
                added_since = set(self.space.initializers) - set(began_with)
                earlier = replace(self, space=self.space.without(added_since))
                if earlier.name == name and earlier.space.initializers:
                    return earlier
        former_name = self._as_written().name
        if self.name not in stored and former_name in stored:
            return replace(self, given_name=former_name)
        return self

    def _refuse_if_read_otherwise(self, whole: Dataset, stored: dict[str, Identity], url: str) -> None:
        """A study that this command began under release 0.2.0 must not be passed over in silence."""
        if self.given_name or self.name in stored:
            names = [name for name in stored if name == self.name]
        else:
            names = [name for name in stored if name.rpartition("-")[0] == self._prefix]
        for name in names:
            options = self._options_that_resume(whole, stored[name])
            if options and ROLES not in optuna.load_study(study_name=name, storage=open_storage(url)).user_attrs:
                raise StraddledError(
                    f"The study {name!r} began under an earlier release, which read this table otherwise. To resume it "
                    f"add {' and '.join(options)}; to start afresh give a new {spelled('study')}."
                )

    def _options_that_resume(self, whole: Dataset, theirs: Identity) -> list[str]:
        ours = self.identity
        if differences(theirs, ours, ignored=("format", "space", "data", "scale", "layers")):
            return []
        scale = earlier_scale(theirs["scale"], ours["scale"])
        if theirs["data"] == ours["data"]:
            return scale
        for reading, options in earlier_readings(whole):
            if replace(self, data=set_aside(reading, self.base.seed)).identity["data"] == theirs["data"]:
                return options + scale
        return []

    def _as_written(self) -> "StudyPlan":
        return replace(self, space=self.space.as_written)

    def _check_labels(self, study: optuna.Study) -> None:
        digest = self.data.labels_digest
        if study.user_attrs.get(LABELS, digest) != digest:
            raise StraddledError(f"The study {self.name!r} had other labels. Choose another {spelled('study')}.")
        study.set_user_attr(LABELS, digest)


def _trainable_space(name: str, data: Dataset, base: TrainingConfig) -> Space:
    """Refuses a space that cannot be trained, except that `initializers` just leaves out those that cannot."""
    space = space_for(name, base)
    for initializer in space.initializers:
        try:
            TrainingTask(replace(base, initializer=resolve(initializer))).check(data)
        except StraddledError:
            if name != "initializers":
                raise
            space = space.without([initializer])
    for key, span in space.training_ranges.items():
        for value in extremes(span):
            engine_name(apply(base, {"initializer": "straddled", key: value}))  # which raises if no engine can
    return space


def _separable(data: Dataset, base: TrainingConfig) -> bool:
    return len(data.classes) > 0 and not base.classifies and TrainingTask(base).model(data).has_encoder
