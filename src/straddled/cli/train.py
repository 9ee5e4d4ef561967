"""`straddled train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..core.errors import StraddledError
from ..detection.model import DEFAULT_QUANTILE, check_quantile
from ..io.options import ReadOptions
from ..training.config import TrainingConfig
from .options import Command, data_options, field_options, out_option, register_option
from .output import given, load_data, progress_bar, results_folder


@click.command(cls=Command)
@data_options
@click.option("--initializer", help="Default: pca, or straddled under the paper's preset.")
@field_options(TrainingConfig)
@click.option("--quantile", default=DEFAULT_QUANTILE, help="The share of held-out rows left unflagged. Default: 0.99.")
@register_option
@click.option("--jobs", type=click.IntRange(1), help="Cores for heavy steps. Default: all usable ones.")
@out_option
def train(quantile: float, register: str | None, jobs: int | None, out: Path | None, **texts: Any) -> None:
    """Train one autoencoder, and log it as a model that scores rows."""
    from ..comparison.summary import InitializerRuns, summarize
    from ..initializers.registry import describe
    from ..reports.training import write_training
    from ..tracking import registry
    from ..tracking.loading import load
    from ..tracking.models import log_saved, save_result
    from ..tracking.runs import tracked
    from ..tracking.store import FAILURES
    from ..tracking.training import TrainingLog
    from ..training.devices import device_for, usable_cores
    from ..training.loop import Epoch
    from ..training.presets import config_for, rule_for
    from ..training.tasks import Baselines, TrainingTask

    check_quantile(quantile)
    settings, data = given(TrainingConfig, texts), load_data(texts)
    config = config_for(data, texts["initializer"], texts["preset"], **settings)
    cores = jobs or usable_cores()
    config = replace(config, device=device_for(config, data.shape))
    task = TrainingTask(config, tuning=bool(config.patience), measured=config.architecture != "dense")
    task.check(data)
    split, rule = task.split(data), rule_for(data, config, texts["preset"])

    with results_folder(out, data.sources) as folder, tracked("train", f"train {data.name}") as runs:
        runs.settings(runs.parent, config.texts)
        runs.data(runs.parent, data)
        log, failed = TrainingLog(runs, runs.parent), list[Exception]()
        with progress_bar(config.epochs) as bar:

            def callback(point: Epoch) -> None:
                bar.update(point.epoch - bar.n)
                if not failed:
                    try:
                        log.progress([point])
                    except FAILURES as error:  # the store gets another chance once the model is safe
                        failed.append(error)

            result = task.on(data, split, callback, cores)
        if result.status == "diverged":
            log.result(result, rule)
            raise StraddledError(
                f"Training diverged at --learning-rate {config.learning_rate:g}. {config.cure_for_divergence}"
            )

        # Written before anything more is logged, so that a store's failure loses no model.
        save_result(result, split, data, folder / "model", quantile)
        summary = summarize(
            [InitializerRuns(describe(config.initializer), [result])], [Baselines(task).on(data, split)], rule
        )
        model = load(folder / "model") if config.architecture == "dense" else None
        measures, lines = write_training(summary, model, split, data, folder)
        click.echo("\n".join(lines))
        log.result(result, rule)
        runs.figures(runs.parent, measures)
        runs.files(runs.parent, folder)
        model_id = log_saved(runs, runs.parent, result, data, folder / "model")
        click.echo(f"The model is models:/{model_id}" + (f", and is in {out / 'model'}" if out else ""))
        if register is not None:
            held, read_options = data.validation, ReadOptions(**given(ReadOptions, texts))
            read_options = replace(read_options, label=(held and held.label_name) or "")  # the file may have none
            click.echo(
                registry.register(runs.client, register, runs.parent, Path(held.source) if held else None, read_options)
            )
    click.echo(runs.directions)
