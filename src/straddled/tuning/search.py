"""The search of a study: trials, their seeds and their pruning, spread over workers."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace

import optuna
from optuna.trial import FrozenTrial, TrialState

from ..comparison.summary import InitializerRuns
from ..core.owners import this_process
from ..initializers.registry import describe
from ..parallel.executor import Executor, Progress
from ..parallel.placement import Placement
from ..training.config import TrainingConfig
from ..training.history import Epoch, RunResult
from ..training.tasks import TrainingTask
from .objectives import OBJECTIVES
from .plan import StudyPlan
from .spaces import apply
from .storage import OWNER
from .trials import DIVERGED, INITIALIZER, IS_PAPERS, LAST_RUNG, POINT

TARGET = "target_loss"  # an attribute of a study
ON_TRACK = 0.1  # how near to the best trial's loss, at the first rung, counts as following its path
CLOSE_RACE = 0.005  # how far above the best trial's final loss still earns more seeds
GPU_BATCH = 16  # with more at once, the sampler would learn too late


@dataclass
class RunningTrial:
    """A trial under way. Its first seed runs alone, so that a hopeless trial costs little."""

    trial: optuna.Trial
    config: TrainingConfig
    is_opening: bool
    results: list[RunResult] = field(default_factory=list)
    pruned: bool = False


class TrialScheduler:
    """Asks the study for trials, keeps the workers busy with their seeds, and tells it how they end."""

    executor: Executor  # while it runs

    def __init__(self, plan: StudyPlan, study: optuna.Study) -> None:
        self.plan = plan
        self.study = study
        self.running: dict[TrainingTask, RunningTrial] = {}
        self.openings = plan.space.openings(plan.base)
        self.target = plan.target_loss or study.user_attrs.get(TARGET)
        self.unstarted = 0  # trials

    def run(
        self, trials: int, jobs: int | None = None, scheduler: str | None = None
    ) -> Generator[tuple[FrozenTrial, RunningTrial], None, None]:
        """Yields each trial as it ends."""
        self.unstarted = trials
        data = replace(self.plan.data, validation=None)
        # Trials can train as one model only if they differ in no more than the initializer and the learning rate.
        can_stack = self.plan.space.training_ranges.keys() <= {"training.learning_rate"}
        together = GPU_BATCH if can_stack else 1
        trainings = trials * self.plan.seeds
        placement = Placement.of(data, TrainingTask(self.plan.base), trainings, jobs, scheduler, together)
        with Executor(data, placement) as executor:
            self.executor = executor
            try:
                yield from self._follow()
            finally:
                for running in self.running.values():
                    self.study.tell(running.trial, state=TrialState.FAIL, skip_if_finished=True)

    def _follow(self) -> Generator[tuple[FrozenTrial, RunningTrial], None, None]:
        self._fill()
        for event in self.executor.events():
            running = self.running[event.task]
            if isinstance(event, Progress):
                if event.task.run == 0 and self._is_hopeless(running, event.points):
                    self.executor.stop(event.task)
                continue
            del self.running[event.task]
            ended = self._advance(running, event.value)
            self._fill()
            if ended:
                yield ended, running

    def _fill(self) -> None:
        """Start trials until the workers are busy and, unless they take stacks, one task waits."""
        room = self.executor.slots
        if self.executor.placement.stack == 1:
            room += 1
        if self.target is None and "time" in self.plan.objectives:
            room = 1  # the first trial sets the target
        while self.unstarted and len(self.running) < room:
            self._submit(self._ask(), [0])
            self.unstarted -= 1

    def _ask(self) -> RunningTrial:
        tried = self._trials(TrialState.COMPLETE, TrialState.RUNNING)
        needs_papers = not any(trial.user_attrs.get(IS_PAPERS) for trial in tried)
        place = 0 if needs_papers else len(self._trials())
        opening = self.openings[place] if place < len(self.openings) else None
        if opening and not self._trials(TrialState.WAITING):  # a kill may have left one
            self.study.enqueue_trial(opening)
        trial = self.study.ask()
        trial.set_user_attr(OWNER, this_process())
        papers_is_outside_space = needs_papers and not opening
        point = {"initializer": "straddled"} if papers_is_outside_space else self.plan.space.suggest(trial)
        config = apply(self.plan.base, point)
        trial.set_user_attr(POINT, point)
        trial.set_user_attr(IS_PAPERS, needs_papers and config == self.plan.base)
        trial.set_user_attr(INITIALIZER, describe(config.initializer))
        return RunningTrial(trial, config, is_opening=bool(opening))

    def _trials(self, *states: TrialState) -> list[FrozenTrial]:
        """Those in these states, or else all."""
        return self.study.get_trials(deepcopy=False, states=states or None)

    def _submit(self, running: RunningTrial, runs: Iterable[int]) -> None:
        for run in runs:
            task = TrainingTask(running.config, run, measured="separability" in self.plan.objectives)
            self.running[task] = running
            self.executor.submit(task)

    def _is_hopeless(self, running: RunningTrial, points: Iterable[Epoch]) -> bool:
        trial = running.trial
        reported = trial.user_attrs.get(LAST_RUNG, 0)
        for point in points:
            if point.epoch in self.plan.rungs and point.epoch > reported and not running.pruned:
                loss = point.val_loss if math.isfinite(point.val_loss) else math.inf
                trial.report(loss, point.epoch)
                trial.set_user_attr(LAST_RUNG, point.epoch)
                running.pruned = self._should_prune(running, point) and not trial.user_attrs[IS_PAPERS]
        return running.pruned

    def _should_prune(self, running: RunningTrial, point: Epoch) -> bool:
        """As successive halving says, but for what the best trial's own curve shows."""
        is_behind = running.trial.should_prune()
        best = min(self._trials(TrialState.COMPLETE), key=lambda trial: trial.values, default=None)
        best_loss = best.intermediate_values.get(point.epoch, math.inf) if best else math.inf
        if point.epoch == self.plan.rungs[0]:
            may_still_win = running.is_opening or math.isclose(point.val_loss, best_loss, rel_tol=ON_TRACK)
            return is_behind and not may_still_win
        # Both trained on the same split, so more seeds are worth their cost only for a close race.
        has_lost = self.plan.objectives == ("final_loss",) and point.val_loss > (1 + CLOSE_RACE) * best_loss
        return is_behind or has_lost

    def _advance(self, running: RunningTrial, result: RunResult) -> FrozenTrial | None:
        """Take one seed's result. Returns the trial if that ends it."""
        running.results.append(result)
        if result.run == 0 and result.status != "diverged":
            if self._is_hopeless(running, map(Epoch._make, result.history.tolist())):
                return self.study.tell(running.trial, state=TrialState.PRUNED)
            self._submit(running, range(1, self.plan.seeds))
        if any(other is running for other in self.running.values()):
            return None
        return self._complete(running)

    def _complete(self, running: RunningTrial) -> FrozenTrial:
        entry = InitializerRuns("", running.results)
        objectives = [OBJECTIVES[name] for name in self.plan.objectives]
        if entry.diverged:
            running.trial.set_user_attr(DIVERGED, True)
            return self.study.tell(running.trial, [objective.worst for objective in objectives])
        if self.target is None:
            self.target = float(entry.curves("val_loss").mean(axis=0)[-1])
            self.study.set_user_attr(TARGET, self.target)
        return self.study.tell(running.trial, [objective.value(entry, self.target) for objective in objectives])
