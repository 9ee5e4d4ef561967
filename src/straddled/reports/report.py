"""report.html: what a comparison or a study found, with each figure under a heading and above a caption."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..comparison.summary import Summary
from .tables import file_name, labelled, legend

REPORT = "report.html"
CURVES = (
    "Each line is the mean over runs, and its band the 95% interval. A dot marks where the curve converged. "
    "The black lines are baselines with no network; plain PCA is not the network that starts from pca."
)
# By file, in the order of the page: the heading and the caption.
FIGURES = {
    "curves.png": (
        "Loss by epoch",
        f"{CURVES} Below, all are ranked by final loss, each in the line of its curve, with ticks for the interval.",
    ),
    "curves_by_seconds.png": ("Loss by time", f"{CURVES} A curve begins once its initializer has run."),
    "history.png": (
        "The search",
        "A dot is a finished trial, the star is the winner, and the line is the best so far. "
        "Pruned trials have no final value, and are ticks along the top.",
    ),
    "importance.png": (
        "Which options mattered",
        "A bar is how much worse the trials' ranks are predicted once that option is shuffled. It is a rough guide.",
    ),
    "slices.png": (
        "Each option",
        "The objective against one option at a time, while the others vary too. Dots are finished trials, the star is "
        "the winner, and ticks along the top are pruned trials.",
    ),
    "pareto.png": ("The two objectives", "The line joins the trials that no other beats on both."),
    "images.png": ("Reconstructions", "Validation images, and below them what each first run makes of them."),
    "latent.png": (
        "The latent space",
        "A dot is a validation row, coloured by its class, on the first two principal axes of the codes.",
    ),
}
SAMPLES = "Validation images, and below them Gibbs samples that begin there, before any training of the autoencoder."
HEAT_MAPS = (
    "The kernels of each initializer's first run, best first. Inputs run down and units across. Red is positive and "
    "blue negative, on one logarithmic scale for all. The change is the trained weight less the first."
)
WIDE = ("images.png", "latent.png", "samples_*.png")  # the rest have a column's width


class Section(NamedTuple):
    heading: str
    caption: str
    pictures: list[str]  # PNGs, in base 64
    is_wide: bool


def heat_maps_name(initializer: str) -> str:
    return f"matrices_{file_name(initializer)}.png"


def samples_name(initializer: str) -> str:
    return f"samples_{file_name(initializer)}.png"


def write_report(
    title: str, findings: list[str], summary: Summary, notes: Sequence[str], settings: Mapping[str, str], folder: Path
) -> None:
    """The page holds the figures that are in the folder."""
    source = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        title=title,
        findings=findings,
        table=labelled(summary),
        legend=legend(summary),
        sections=_sections(summary, folder),
        notes=notes,
        settings=settings,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def _sections(summary: Summary, folder: Path) -> list[Section]:
    ranked = [entry.name for entry in summary.ranked]
    planned = [(heading, caption, [name]) for name, (heading, caption) in FIGURES.items()]
    planned += [(f"Samples from {name}", SAMPLES, [samples_name(name)]) for name in ranked]
    planned.append(("The weights", HEAT_MAPS, list(map(heat_maps_name, ranked))))
    sections = []
    for heading, caption, names in planned:
        paths = [folder / name for name in names if (folder / name).exists()]
        if paths:
            pictures = [base64.b64encode(path.read_bytes()).decode() for path in paths]
            sections.append(Section(heading, caption, pictures, any(map(paths[0].match, WIDE))))
    return sections
