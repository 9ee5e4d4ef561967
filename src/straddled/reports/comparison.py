"""The files that a comparison leaves."""

import math
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.baselines import pca_network
from ..comparison.plan import Comparison
from ..comparison.summary import Summary
from ..core.seeds import sample
from ..data.dataset import Dataset
from ..data.splits import Split
from ..initializers.contracts import Generative
from ..nn.losses import imputed
from ..nn.network import Network
from ..training.history import RunResult
from ..training.tasks import TrainingTask
from . import figures
from .heat_maps import heat_maps, shared_scale
from .report import heat_maps_name, samples_name, write_report
from .scores import latent_space
from .tables import as_latex, findings, label_of

SHOWN_IMAGES, SHOWN_CODES = 12, 3000


def write_tables(summary: Summary, folder: Path) -> None:
    summary.table.to_csv(folder / "summary.csv", index=False)
    summary.curves.to_csv(folder / "curves.csv", index=False, float_format="%.8g")
    (folder / "summary.tex").write_text(as_latex(summary), encoding="utf-8")


def write_comparison(comparison: Comparison, events: Generator[Any, None, None], folder: Path) -> Summary:
    """Follow a comparison to its end. Whatever happens, the initialisers that have finished get their tables."""
    try:
        for _ in events:
            pass
    finally:
        events.close()  # ends the workers at once
        if any(map(comparison.entry, comparison.tasks)):
            write_tables(comparison.summary(), folder)
    summary = comparison.summary()
    data = comparison.data
    _write_heat_maps(summary, folder)
    write_figures(summary, data, folder)
    write_report(f"Initializers on {data.name}", findings(summary), summary, data.notes, comparison.settings, folder)
    return summary


def write_samples(result: RunResult, name: str, split: Split, data: Dataset, folder: Path) -> None:
    """For images, what a generative initialiser dreams up before any training."""
    initializer = result.config.initializer
    if not (data.image_shape and isinstance(initializer, Generative) and isinstance(result.initial, Network)):
        return
    images = _some_images(split)
    dreams = initializer.dreams(result.initial, images, np.random.default_rng(0))
    if dreams:
        figures.reconstructions({"from": images, **dreams}, data.image_shape, folder / samples_name(name))


def write_figures(summary: Summary, data: Dataset, folder: Path) -> None:
    figures.loss_curves(summary, folder / "curves.png", data.name)
    figures.loss_curves_by_seconds(summary, folder / "curves_by_seconds.png", data.name)
    _write_outputs(summary, data, folder)


def _write_heat_maps(summary: Summary, folder: Path) -> None:
    first_runs = {entry.name: entry.sound[0] for entry in summary.ranked if entry.sound}
    scale = shared_scale(list(first_runs.values()))
    for rank, (name, result) in enumerate(first_runs.items(), 1):
        heat_maps(result, scale, folder / heat_maps_name(name), f"{rank}. {name}")


def _some_images(split: Split) -> np.ndarray:
    step = math.ceil(len(split.validation) / SHOWN_IMAGES)
    return imputed(split.validation[::step], split.fill)


def _write_outputs(summary: Summary, data: Dataset, folder: Path) -> None:
    """What the first run of each initialiser makes of its validation rows."""
    task = TrainingTask.of(summary.entries[0].results[0])
    has_classes = "separability" in summary.table
    if task.config.classifies or not (data.picture_shape or has_classes):
        return
    split = task.split(data)
    first_runs = {entry.name: entry.results[0] for entry in summary.ranked if not entry.diverged}
    if data.picture_shape:
        for name, result in first_runs.items():
            write_samples(result, name, split, data, folder)
        images = _some_images(split)
        outputs = {name: result.network(images) for name, result in first_runs.items()}
        pictures = {name: data.as_pictures(rows) for name, rows in {"original": images, **outputs}.items()}
        figures.reconstructions(pictures, data.picture_shape, folder / "images.png")
    if has_classes and summary.best:
        shown = {name: first_runs[name] for name in (summary.best.name, summary.reference) if name in first_runs}
        _write_latent_space(shown, split, str(data.label_name), folder)


def _write_latent_space(runs: dict[str, RunResult], split: Split, label_name: str, folder: Path) -> None:
    if split.labels is None:
        return
    shown = sample(np.arange(len(split.validation)), SHOWN_CODES, np.random.default_rng(0))
    rows = imputed(split.validation[shown], split.fill)
    codes = {}
    for name, result in runs.items():
        codes[f"{name[:36]}\nbefore training"] = result.initial.encode(rows)
        codes[f"{name[:36]}\nafter training"] = result.network.encode(rows)
    codes[label_of("baseline:pca")] = pca_network(split, 2).encode(rows)
    latent_space(codes, split.labels[shown], label_name, folder / "latent.png")
