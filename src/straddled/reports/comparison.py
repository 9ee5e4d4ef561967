"""The files that a comparison leaves."""

import base64
import math
import re
from collections.abc import Generator
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..analysis.baselines import pca_network
from ..comparison.plan import Comparison
from ..comparison.summary import InitializerRuns, Summary
from ..core.seeds import sample
from ..data.dataset import Dataset
from ..data.splits import Split
from ..initializers.contracts import Generative
from ..nn.losses import imputed
from ..nn.network import Network
from ..training.history import RunResult
from ..training.tasks import TrainingTask
from . import figures
from .scores import latent_space
from .tables import as_latex, findings, legend, readable

SHOWN_IMAGES, SHOWN_CODES = 12, 3000


def file_name(initializer: str) -> str:
    """The text form as a name that file systems and MLflow accept."""
    return re.sub(r"[^\w-]", "_", initializer)


def write_matrices(entry: InitializerRuns, folder: Path) -> Path:
    path = _matrices_path(entry, folder)
    figures.matrices(entry.sound[0], path, entry.name)
    return path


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
    for entry in summary.entries:
        if entry.sound and not _matrices_path(entry, folder).exists():
            write_matrices(entry, folder)
    write_report(summary, comparison.data, comparison.settings, folder)
    return summary


def write_samples(result: RunResult, name: str, split: Split, data: Dataset, folder: Path) -> None:
    """For images, what a generative initialiser dreams up before any training."""
    initializer = result.config.initializer
    if not (data.image_shape and isinstance(initializer, Generative) and isinstance(result.initial, Network)):
        return
    images = _some_images(split)
    dreams = initializer.dreams(result.initial, images, np.random.default_rng(0))
    if dreams:
        figures.reconstructions({"from": images, **dreams}, data.image_shape, folder / f"samples_{file_name(name)}.png")


def write_report(summary: Summary, data: Dataset, settings: dict[str, str], folder: Path) -> None:
    """The figures, and report.html, which holds every figure in the folder."""
    figures.loss_curves(summary, folder / "curves.png", data.name)
    figures.loss_curves(summary, folder / "curves_by_seconds.png", data.name, against="seconds")
    _write_outputs(summary, data, folder)
    template = jinja2.Template(files(__package__).joinpath("report.html.jinja").read_text(), autoescape=True)
    page = template.render(
        title=f"Initializers on {data.name}",
        findings=findings(summary),
        table=readable(summary),
        legend=legend(summary),
        pictures={path.stem: base64.b64encode(path.read_bytes()).decode() for path in sorted(folder.glob("*.png"))},
        notes=data.notes,
        settings=settings,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _matrices_path(entry: InitializerRuns, folder: Path) -> Path:
    return folder / f"matrices_{file_name(entry.name)}.png"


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
    first_runs = {entry.name: entry.results[0] for entry in summary.entries if not entry.diverged}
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
    codes["PCA"] = pca_network(split, 2).encode(rows)
    latent_space(codes, split.labels[shown], label_name, folder / "latent.png")
