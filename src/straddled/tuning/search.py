"""The search of a study: trials, their seeds and their pruning, spread over workers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import optuna
from optuna.trial import FrozenTrial, TrialState

from ..comparison.summary import InitializerRuns
from ..core.owners import this_process
from ..initializers.registry import describe
from ..parallel.executor import Executor, Progress
from ..parallel.placement import Placement
from ..training.config import TrainingConfig
from ..training.loop import Epoch, RunResult
from ..training.tasks import TrainingTask
from .objectives import OBJECTIVES
from .plan import PAPERS, TARGET, VALUES, StudyPlan
from .spaces import apply
from .storage import OWNER

TRACKING = 0.1  # how close to the best trial's loss counts as following its path
CLOSE = 0.005
GPU_BATCH = 16  # with more at once, the sampler would learn too late


@dataclass
class RunningTrial:
    """A trial under way. Its first seed runs alone, so that a hopeless trial costs little."""

    trial: optuna.Trial
    config: TrainingConfig
    opening: bool
    results: list[RunResult] = field(default_factory=list)
    pruned: bool = False


class TrialScheduler:
    """Asks the study for trials, keeps the workers busy with their seeds, and tells it how they end."""

    def __init__(self, plan: StudyPlan, study: optuna.Study) -> None:
        self.plan, self.study = plan, study
        self.attempts: dict[TrainingTask, RunningTrial] = {}
        self.openings = plan.space.openings(plan.base)
        self.target = plan.target_loss or study.user_attrs.get(TARGET)

    def run(
        self, trials: int, jobs: int | None = None, scheduler: str | None = None
    ) -> Iterator[tuple[FrozenTrial, RunningTrial]]:
        """Yields each trial as it ends."""
        data = replace(self.plan.data, validation=None)
        # Trials can train as one model only if they differ in no more than the start and the learning rate.
        together = 1 if self.plan.space.training_extremes.keys() - {"training.learning_rate"} else GPU_BATCH
        placement = Placement.of(
            data, TrainingTask(self.plan.base), trials * self.plan.seeds, jobs, scheduler, together
        )
        with Executor(data, placement) as self.executor:
            try:
                trials -= self._fill(trials)
                for event in self.executor.events():
                    attempt = self.attempts[event.task]
                    if isinstance(event, Progress):
                        if event.task.run == 0 and self._hopeless(attempt, event.points):
                            self.executor.stop(event.task)
                        continue
                    del self.attempts[event.task]
                    ended = self._advance(attempt, event.value)
                    trials -= self._fill(trials)
                    if ended:
                        yield ended, attempt
            finally:
                for attempt in self.attempts.values():
                    self.study.tell(attempt.trial, state=TrialState.FAIL, skip_if_finished=True)

    def _fill(self, wanted: int) -> int:
        """Start trials until the workers are busy and, unless they take stacks, one task waits. Returns how many."""
        started, room = 0, self.executor.slots + (self.executor.placement.stack == 1)
        while started < wanted and len(self.attempts) < room:
            if self.attempts and self.target is None and "time" in self.plan.objectives:
                break  # the first trial sets the target
            self._submit(self._ask(), [0])
            started += 1
        return started

    def _ask(self) -> RunningTrial:
        plan, tried = self.plan, self.study.get_trials(False, [TrialState.COMPLETE, TrialState.RUNNING])
        papers = not any(trial.user_attrs.get(PAPERS) for trial in tried)
        place = 0 if papers else len(self.study.get_trials(False))
        point = self.openings[place] if place < len(self.openings) else None
        if point and not self.study.get_trials(False, [TrialState.WAITING]):  # a kill may have left one
            self.study.enqueue_trial(point)
        trial = self.study.ask()
        trial.set_user_attr(OWNER, this_process())
        values = {"initializer": "straddled"} if papers and not point else plan.space.suggest(trial)
        config = apply(plan.base, values)
        for key, value in {
            VALUES: values,
            PAPERS: papers and config == plan.base,
            "initializer": describe(config.initializer),
        }.items():
            trial.set_user_attr(key, value)
        return RunningTrial(trial, config, opening=bool(point))

    def _submit(self, attempt: RunningTrial, runs: list[int]) -> None:
        for run in runs:
            task = TrainingTask(attempt.config, run, measured="separability" in self.plan.objectives)
            self.attempts[task] = attempt
            self.executor.submit(task)

    def _hopeless(self, attempt: RunningTrial, points: list[Epoch]) -> bool:
        reported = attempt.trial.user_attrs.get("rung", 0)
        for point in points:
            if point.epoch in self.plan.rungs and point.epoch > reported and not attempt.pruned:
                attempt.trial.report(point.val_loss if math.isfinite(point.val_loss) else math.inf, point.epoch)
                attempt.trial.set_user_attr("rung", point.epoch)
                attempt.pruned = self._verdict(attempt, point) and not attempt.trial.user_attrs[PAPERS]
        return attempt.pruned

    def _verdict(self, attempt: RunningTrial, point: Epoch) -> bool:
        """Whether to prune: as successive halving says, but for what the best trial's own curve shows."""
        behind = attempt.trial.should_prune()
        best = min(self.study.get_trials(False, [TrialState.COMPLETE]), key=lambda trial: trial.values, default=None)
        level = best.intermediate_values.get(point.epoch, math.inf) if best else math.inf
        if point.epoch == self.plan.rungs[0]:  # a slow starter may still win
            return behind and not (attempt.opening or math.isclose(point.val_loss, level, rel_tol=TRACKING))
        # Both trained on the same split, so more seeds are worth their cost only for a close race.
        return behind or (self.plan.objectives == ("final_loss",) and point.val_loss > (1 + CLOSE) * level)

    def _advance(self, attempt: RunningTrial, result: RunResult) -> FrozenTrial | None:
        attempt.results.append(result)
        entry = InitializerRuns("", attempt.results)
        if result.run == 0 and not entry.diverged:
            if self._hopeless(attempt, list(map(Epoch._make, result.history.tolist()))):
                return self.study.tell(attempt.trial, state=TrialState.PRUNED)
            self._submit(attempt, list(range(1, self.plan.seeds)))
        if any(other is attempt for other in self.attempts.values()):
            return None
        objectives = [OBJECTIVES[name] for name in self.plan.objectives]
        if entry.diverged:
            attempt.trial.set_user_attr("diverged", True)
            return self.study.tell(attempt.trial, [objective.worst for objective in objectives])
        if self.target is None:
            self.target = float(entry.curves("val_loss").mean(axis=0)[-1])
            self.study.set_user_attr(TARGET, self.target)
        return self.study.tell(attempt.trial, [objective.value(entry, self.target) for objective in objectives])
