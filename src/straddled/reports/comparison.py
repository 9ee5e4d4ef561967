"""The files that a comparison leaves."""

import base64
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
from ..training.loop import RunResult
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


def _matrices_path(entry: InitializerRuns, folder: Path) -> Path:
    return folder / f"matrices_{file_name(entry.name)}.png"


def _some_images(split: Split) -> np.ndarray:
    return imputed(split.validation[:: -(-len(split.validation) // SHOWN_IMAGES)], split.fill)


def write_samples(result: RunResult, name: str, split: Split, data: Dataset, folder: Path) -> None:
    start = result.config.initializer
    if not (data.image_shape and isinstance(start, Generative) and isinstance(result.initial, Network)):
        return
    images = _some_images(split)
    if dreams := start.dreams(result.initial, images, np.random.default_rng(0)):
        figures.reconstructions({"from": images, **dreams}, data.image_shape, folder / f"samples_{file_name(name)}.png")


def _write_outputs(summary: Summary, data: Dataset, folder: Path) -> None:
    """What the first run of each initialiser makes of its validation rows."""
    task = TrainingTask.of(summary.entries[0].results[0])
    split = task.split(data)
    if task.classifies:
        return
    shown = sample(np.arange(len(split.validation)), SHOWN_CODES, np.random.default_rng(0))
    rows = imputed(split.validation[shown], split.fill)
    firsts = {entry.name: entry.results[0] for entry in summary.entries if not entry.diverged}
    if data.image_shape:
        images = _some_images(split)
        for name, result in firsts.items():
            write_samples(result, name, split, data, folder)
        outputs = {name: result.network(images) for name, result in firsts.items()}
        figures.reconstructions({"original": images, **outputs}, data.image_shape, folder / "images.png")
    if "separability" in summary.table and summary.best and split.labels is not None:
        networks = {
            f"{name[:36]}\n{stage} training": network
            for name in dict.fromkeys([summary.best.name, summary.reference])
            if name in firsts
            for stage, network in (("before", firsts[name].initial), ("after", firsts[name].network))
        }
        codes = {title: network.encode(rows) for title, network in networks.items()}
        codes["PCA"] = pca_network(split, 2).encode(rows)
        latent_space(codes, split.labels[shown], str(data.label_name), folder / "latent.png")


def write_report(summary: Summary, data: Dataset, settings: dict[str, str], folder: Path) -> None:
    """The figures, and report.html, which holds every figure in the folder."""
    figures.loss_curves(summary, folder / "curves.png", data.name)
    figures.loss_curves(summary, folder / "curves_by_seconds.png", data.name, against="seconds")
    if data.image_shape or "separability" in summary.table:
        _write_outputs(summary, data, folder)
    page = jinja2.Template(files(__package__).joinpath("report.html.jinja").read_text(), autoescape=True).render(
        title=f"Initializers on {data.name}",
        findings=findings(summary),
        table=readable(summary),
        legend=legend(summary),
        pictures={path.stem: base64.b64encode(path.read_bytes()).decode() for path in sorted(folder.glob("*.png"))},
        notes=data.notes,
        settings=settings,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
