"""Figures. They use no pyplot, so they need no display and leave no global state."""

import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import FillBetweenPolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogFormatter

from ..analysis.significance import half_interval
from ..comparison.summary import InitializerRuns, Summary
from ..training.history import RunResult
from .tables import label_of

COLOURS = matplotlib.color_sequences["petroff10"]  # made to stay apart under each kind of colour blindness
DASHES = ["-", (0, (5, 1.2)), (0, (4, 1, 1, 1))]  # a second cue, which also survives printing in grey
BASELINE_DASHES = {"baseline:mean": (0, (1, 1.5)), "baseline:pca": (0, (3, 3))}
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "figure.dpi": 110,
}
COLUMN_WIDTH = 3.4  # inches, in a paper of two columns
COLUMN_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.titlesize": 8,
    "figure.dpi": 200,
    "pdf.fonttype": 42,  # TrueType, as publishers refuse the default, Type 3
}
# Matplotlib's own, and then what Linux, macOS and Windows may have for Chinese, Japanese and Korean.
FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"]
CONVERGED: dict[str, Any] = {"marker": "o", "markersize": 5, "linestyle": "", "markeredgecolor": "white", "zorder": 5}
KEPT: dict[str, Any] = CONVERGED | {"marker": "*", "markersize": 14}
NAME_WIDTH = 24  # characters in a line of a label

Layout = Literal["constrained", None]


@contextmanager
def figure(
    path: Path, width: float, height: float, layout: Layout = "constrained", also: Sequence[str] = ()
) -> Iterator[Figure]:
    """A figure that is saved when the block ends, and `also` with other suffixes. Users' text is never read as TeX."""
    installed = get_font_names()
    fonts = [name for name in FONTS if name in installed]
    style = STYLE | {"font.family": fonts} | (COLUMN_STYLE if width == COLUMN_WIDTH else {})
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in all of them; it is drawn as a box
        drawing = Figure((width, height), layout=layout)
        yield drawing
        drawing.savefig(path, pil_kwargs={"compress_level": 3})
        drawing.set_layout_engine("none")  # which keeps the layout, and saves solving for it again
        for suffix in also:
            drawing.savefig(path.with_suffix(suffix))


def paper_figure(path: Path, height: float) -> AbstractContextManager[Figure]:
    """A figure of one column's width, which is also saved as a PDF."""
    return figure(path, COLUMN_WIDTH, height, also=[".pdf"])


def wrapped(name: str, width: int = NAME_WIDTH) -> str:
    """A name on a few short lines, broken between an initialiser's options."""
    spaced = re.sub(r"([:,])(?=\S)", r"\1 ", name)
    return textwrap.fill(spaced, width, max_lines=4, placeholder=" …") if len(name) > width else name


class _PlainLog(LogFormatter):
    """Labels the ticks that a log axis would, as ordinary decimals."""

    def __call__(self, value: float, position: int | None = None) -> str:
        is_labelled = bool(super().__call__(value, position))
        return f"{value:g}" if is_labelled else ""


def logarithmic(axes: Axes, name: Literal["x", "y"]) -> None:
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_major_formatter(FuncFormatter(lambda value, position: f"{value:g}"))
    axis.set_minor_formatter(_PlainLog(minor_thresholds=(2, 0.5)))


def loss_curve(summary: Summary, path: Path, title: str) -> None:
    """The validation loss of one training."""
    with figure(path, 7, 4) as drawing:
        axes = drawing.subplots()
        _draw_curves(axes, summary, "epoch", title)
        drawing.legend(loc="outside right center")


def loss_curves(summary: Summary, path: Path, title: str) -> None:
    """Mean validation loss by epoch, above the ranking by final loss, which is also the legend."""
    ranking_height = 0.5 + 0.13 * _label_lines(summary)
    with paper_figure(path, 2.5 + ranking_height) as drawing:
        grid = drawing.add_gridspec(2, height_ratios=[2.5, ranking_height])
        curves, ranking = (drawing.add_subfigure(part).subplots() for part in (grid[0], grid[1]))
        _draw_curves(curves, summary, "epoch", title)
        _draw_ranking(ranking, summary)


def loss_curves_by_seconds(summary: Summary, path: Path, title: str) -> None:
    with paper_figure(path, 2.7 + 0.07 * _label_lines(summary)) as drawing:
        axes = drawing.subplots()
        _draw_curves(axes, summary, "seconds", title)
        logarithmic(axes, "x")
        drawing.legend(loc="outside lower center", ncols=2, handlelength=2.6, columnspacing=1, fontsize=6)


def _labels(summary: Summary) -> list[str]:
    return [wrapped(label_of(name)) for name in summary.table.initializer]


def _label_lines(summary: Summary) -> float:
    """Their height in lines of text, with the gaps between them."""
    return sum(len(label.splitlines()) + 0.3 for label in _labels(summary))


def _line_of(summary: Summary, name: str) -> dict[str, Any]:
    """By rank, so that the leaders have the clearest lines."""
    if name in summary.baselines:
        return {"color": "black", "linestyle": BASELINE_DASHES[name], "linewidth": 0.8}
    place = [entry.name for entry in summary.ranked].index(name)
    return {"color": COLOURS[place % len(COLOURS)], "linestyle": DASHES[place % len(DASHES)], "linewidth": 1.2}


def _draw_ranking(axes: Axes, summary: Summary) -> None:
    """Each row leads to its final loss in the line of its curve."""
    table = summary.table
    finals = table.final_loss.dropna()
    axes.scatter(finals, finals.index, s=0)  # sets the limits, which wide intervals should not
    if (finals > 0).all() and finals.max() > 5 * finals.min():
        logarithmic(axes, "x")
        axes.tick_params("x", which="minor", labelbottom=False)
    axes.margins(x=0.3)
    left, right = axes.get_xlim()
    for place, row in table.dropna(subset="final_loss").iterrows():
        line = _line_of(summary, row.initializer)
        axes.plot([left, row.final_loss], [place, place], **line)
        axes.plot(row.final_loss, place, "s", markersize=3.5, color=line["color"])
        axes.plot([row.final_low, row.final_high], [place, place], "|", color="black", markersize=5)
    axes.set(xlim=(left, right), ylim=(len(table) - 0.4, -0.6), xlabel="final loss")
    axes.set_yticks(table.index, _labels(summary))
    values = axes.secondary_yaxis("right")
    values.set_yticks(table.index, ["diverged" if pd.isna(loss) else f"{loss:#.4g}" for loss in table.final_loss])
    values.spines[:].set_visible(False)
    values.tick_params(length=0)
    axes.tick_params("y", length=0)


def _stopped_early(entry: InitializerRuns) -> list[RunResult]:
    """The runs whose weights are those of an earlier epoch than their last."""
    return [result for result in entry.sound if result.kept_epoch < len(result.history) - 1]


def _draw_entry(axes: Axes, entry: InitializerRuns, converged: Any, against: str, line: dict[str, Any]) -> None:
    losses = entry.curves("val_loss")
    steps = entry.curves(against).mean(axis=0)
    mean = losses.mean(axis=0)
    half = half_interval(losses)
    colour = line["color"]
    axes.plot(steps, mean, label=wrapped(entry.name), marker="." if len(mean) < 3 else "", **line)
    band = FillBetweenPolyCollection("x", steps, mean - half, mean + half, color=colour, alpha=0.15, linewidth=0)
    axes.add_collection(band, autolim=False)  # few runs give wide bands, which would flatten the curves
    if pd.notna(converged):
        axes.plot(steps[int(converged)], mean[int(converged)], color=colour, **CONVERGED)
    for result in _stopped_early(entry):
        axes.plot(getattr(result.kept, against), result.kept.val_loss, color=colour, **KEPT)


def _draw_curves(axes: Axes, summary: Summary, against: str, title: str) -> None:
    for entry in summary.ranked:
        if entry.sound:
            _draw_entry(axes, entry, summary.row(entry.name).converged_epoch, against, _line_of(summary, entry.name))
    for name, level in summary.baselines.items():
        axes.axhline(level, label=label_of(name), **_line_of(summary, name))
    # With no points, these two only add to the legend.
    if summary.table.converged_epoch.notna().any():
        axes.plot([], [], color="0.4", label="converged", **CONVERGED)
    kept = [result.kept_epoch for entry in summary.entries for result in _stopped_early(entry)]
    if kept:
        axes.plot([], [], color="0.4", label=f"kept epoch {kept[0]}" if len(kept) == 1 else "kept epoch", **KEPT)
    axes.set(title=wrapped(title, 45), ylabel="validation loss")
    axes.set_xlabel("epoch" if against == "epoch" else "seconds, the initializer's included")
    if (summary.table.final_loss > 0).any():
        logarithmic(axes, "y")


def reconstructions(rows: dict[str, np.ndarray], shape: tuple[int, ...], path: Path) -> None:
    """A strip of images for each name. The first strip sets the scale of greys."""
    longest_name = max(len(name) for name in rows)
    strips = [np.hstack(list(images.reshape(-1, *shape))) for images in rows.values()]
    sheet = np.vstack(strips)
    low, high = np.nanmin(strips[0]), np.nanmax(strips[0])
    with figure(path, 8.4 + 0.09 * longest_name, 0.65 * len(rows) + 0.2) as drawing:
        axes = drawing.subplots()
        axes.imshow(np.clip((sheet - low) / (high - low or 1), 0, 1), cmap="gray_r")
        axes.set_xticks([])
        axes.set_yticks((np.arange(len(rows)) + 0.5) * shape[0], list(rows))
        axes.spines[:].set_visible(False)
