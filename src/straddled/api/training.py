"""`straddled.train`: from a table to a model."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..analysis.convergence import Convergence
from ..comparison.result import TrainingResult
from ..core.errors import StraddledError
from ..core.options import parse_options
from ..core.spelling import spelled
from ..data.clocks import time_suggested
from ..data.dataset import Dataset
from ..data.splits import Split, with_groups
from ..detection.contamination import AUTO, Contamination
from ..detection.model import DEFAULT_QUANTILE
from ..detection.shipping import ship
from ..detection.threshold import check_quantile
from ..initializers.contracts import Initializer
from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from ..io.results import MODEL, Outputs, results_folder
from ..reports.console import Console
from ..training.config import TrainingConfig
from ..training.devices import device_for, usable_cores
from ..training.history import Callback, Epoch, RunResult
from ..training.presets import preset_for
from ..training.tasks import TrainingTask
from .inputs import JOBS, load_data

FILES = ("summary.csv", "summary.tex", "curves.csv", "curves.png", "scores.png", "latent.png", "samples_*.png")
OUTPUTS = Outputs("training", (MODEL, *FILES))


def train(
    data: Any = "synthetic",
    *,
    validation: Any = None,
    initializer: str | Initializer | None = None,
    preset: str | None = None,
    quantile: float = DEFAULT_QUANTILE,
    contamination: str | float = AUTO,
    jobs: int | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    register: str | None = None,
    verbose: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train one autoencoder, and make of it a model that scores rows.

    Args:
        data: A path, the name of a data set, an array or a DataFrame.
        validation: Rows to report on, in any form that `data` takes. By default a random fifth, or a log's last.
            They never set the threshold, and may have a `label` that `data` lacks.
        initializer: Its name, with any options, as in `"straddled:gain=2"`. By default `pca`, or under the
            paper's preset `straddled`.
        preset: `"paper"`, the default for a named data set, or `"practical"`, the default for anything else.
        quantile: The share of new normal rows that the threshold leaves unflagged.
        contamination: `"auto"` fits robustly, in case some rows are anomalies, and 0 says that none is. A share up to
            0.5 says how many are, as in scikit-learn: the threshold then flags that share of these rows.
        jobs: How many cores heavy steps may use. None is all usable ones. The result is the same for any number.
        out: A folder for the model, the tables and the figures.
        track: Whether to log it all to MLflow.
        register: A name under which to register the model. It implies `track`.
        verbose: Whether to print what the command prints.
        **options: Any other option of `straddled train`, such as `label="fault"` or `layers=(32, 4, 32)`. For a log,
            `time` names its column of times, and each row is then judged with its past.

    Returns:
        The result, with the `model`, the summary's `table` and the `curves`.

    Example:
        >>> import numpy as np
        >>> rows = np.random.default_rng(0).random((200, 6))
        >>> result = train(rows, epochs=2)
        >>> result.table.initializer.tolist()
        ['pca', 'baseline:mean', 'baseline:pca']
    """
    console = Console(verbose)
    check_quantile(quantile)
    known = Contamination.parse(contamination)
    if known.share and quantile != DEFAULT_QUANTILE:
        raise StraddledError(
            f"{spelled('contamination', contamination)} and {spelled('quantile', quantile)} each set the threshold. "
            "Leave one out."
        )
    JOBS.check(jobs)
    read_options, settings = parse_options(options, ReadOptions, TrainingConfig)
    if register is not None:
        from ..tracking.registry import check_name

        check_name(register)
    dataset = load_data(data, validation, read_options, console)
    chosen = preset_for(dataset, preset, settings)
    config = chosen.config(initializer)
    if config.architecture == "dense" and not dataset.log:
        dataset = with_groups(dataset)
        console.echo(*time_suggested(dataset))
    task = _task_for(dataset, config)
    console.echo(*task.model(dataset).notes)
    job = _Job(task, dataset, task.split(dataset), chosen.rule(), quantile, known, jobs or usable_cores(), console)

    if not (out or track or register):
        return job.finish(job.fit())
    with results_folder(out, OUTPUTS, dataset.sources, console.warn) as folder:
        if not (track or register):
            return job.finish(job.fit(), folder)
        result, directions = _run_tracked(job, folder, out)
    if register:
        _register(result, register, validation, read_options, verbose)
    console.echo(directions)
    return result


def _task_for(data: Dataset, config: TrainingConfig) -> TrainingTask:
    """Refuses now what would fail later."""
    # The threshold needs rows that the network has not trained on, and a validation file is only reported on.
    needs_unseen_rows = config.architecture == "dense" and data.validation is not None
    task = TrainingTask(config, tuning=bool(config.patience) or needs_unseen_rows, measured=config.classifies)
    device = device_for(task.model(data), data.shape[0])
    task = replace(task, config=replace(config, device=device))
    task.check(data)
    return task


@dataclass(frozen=True)
class _Job:
    task: TrainingTask
    data: Dataset
    split: Split
    rule: Convergence
    quantile: float
    contamination: Contamination
    cores: int
    console: Console

    def fit(self, callback: Callback = lambda epoch: None) -> RunResult:
        with self.console.progress_bar(self.task.config.epochs) as bar:

            def on_epoch(epoch: Epoch) -> None:
                bar.update(epoch.epoch - bar.n)
                callback(epoch)

            return self.task.train(self.data, self.split, on_epoch, self.cores)

    def finish(self, run: RunResult, folder: Path | None = None) -> TrainingResult:
        """Fit the detector to the trained network, and write the model and its report in any `folder`."""
        if run.status == "diverged":
            raise _divergence(run.config)
        model = ship(run, self.split, self.data, self.quantile, self.contamination)
        result = TrainingResult(model, self.task, run, self.data, self.split, self.rule)
        if folder:
            from ..reports.training import write_training

            model.save(folder / MODEL)
            write_training(result, folder)
        if self.console.verbose:  # saying it takes the baselines, which cost time
            self.console.echo(str(result))
        return result


def _run_tracked(job: _Job, folder: Path, out: str | PathLike | None) -> tuple[TrainingResult, str]:
    """Also returns how to find the run in MLflow's UI."""
    from ..tracking.models import log_saved
    from ..tracking.runs import tracked
    from ..tracking.training import TrainingLog

    with tracked("train", f"train {job.data.name}") as tracker:
        run_id = tracker.parent
        tracker.settings(run_id, job.task.config.texts)
        tracker.data(run_id, job.data)
        log = TrainingLog(tracker, run_id)
        run = job.fit(log.follow)
        if run.status == "diverged":
            log.result(run, job.rule)
        # The files are written before anything more is logged, so that a store's failure loses no model.
        result = job.finish(run, folder)
        log.result(run, job.rule)
        tracker.measures(run_id, {name: value for name, value in result.measures.items() if name != "kept_epoch"})
        tracker.say(run_id, result.training_in_words())
        tracker.files(run_id, folder)
        model_id = log_saved(tracker, run_id, result, folder / MODEL)
    job.console.echo(f"The model is models:/{model_id}" + (f", and is in {Path(out, MODEL)}" if out else ""))
    return replace(result, run_id=run_id), tracker.directions


def _register(result: TrainingResult, name: str, validation: Any, read_options: dict[str, Any], verbose: bool) -> None:
    from .registering import register_model

    held_out = result.data.validation
    options = {key: value for key, value in read_options.items() if key not in CHOSEN_IN_TRAINING}
    options["label"] = (held_out and held_out.label_name) or ""  # the validation rows may have none
    register_model(result, name, validation=validation, verbose=verbose, **options)


def _divergence(config: TrainingConfig) -> StraddledError:
    harsh = [spelled(name) for name in config.regularizers]
    remedy = f"Use a lower one, more epochs, or a milder {harsh[0]}." if harsh else "Use a lower one."
    return StraddledError(f"Training diverged at {spelled('learning_rate', config.learning_rate)}. {remedy}")
