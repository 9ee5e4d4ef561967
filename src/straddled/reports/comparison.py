"""The files that a comparison leaves."""

import base64
import re
from importlib.resources import files
from pathlib import Path

import jinja2

from ..core.losses import imputed
from ..data.dataset import Dataset
from ..experiments.summary import Entry, Summary
from ..experiments.tasks import Training
from . import figures
from .tables import as_latex, findings, legend, readable

SHOWN_IMAGES = 12


def file_name(initializer: str) -> str:
    """The text form as a name that file systems and MLflow accept."""
    return re.sub(r"[^\w-]", "_", initializer)


def write_matrices(entry: Entry, folder: Path) -> Path:
    path = folder / f"matrices_{file_name(entry.name)}.png"
    figures.matrices(entry.sound[0], path, entry.name)
    return path


def write_tables(summary: Summary, folder: Path) -> None:
    summary.table.to_csv(folder / "summary.csv", index=False)
    summary.curves.to_csv(folder / "curves.csv", index=False, float_format="%.8g")
    (folder / "summary.tex").write_text(as_latex(summary), encoding="utf-8")


def write_report(summary: Summary, data: Dataset, settings: dict[str, str], folder: Path) -> None:
    """The figures, and report.html, which holds every figure in the folder."""
    figures.loss_curves(summary, folder / "curves.png", data.name)
    figures.loss_curves(summary, folder / "curves_by_seconds.png", data.name, against="seconds")
    if data.image_shape:
        split = Training.of(summary.entries[0].results[0]).split(data)
        rows = imputed(split.validation[:SHOWN_IMAGES], split.scaler.fill)
        outputs = {entry.name: entry.results[0].network(rows) for entry in summary.entries if not entry.diverged}
        figures.reconstructions({"original": rows, **outputs}, data.image_shape, folder / "images.png")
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
