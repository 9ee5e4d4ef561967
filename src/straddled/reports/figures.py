"""Figures. They use no pyplot, so they need no display and leave no global state."""

import statistics
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import FillBetweenPolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter, LogFormatter

from ..analysis.significance import half_interval
from ..comparison.summary import InitializerRuns, Summary
from ..training.history import RunResult

STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
# Matplotlib's own, and then what Linux, macOS and Windows may have for Chinese, Japanese and Korean.
FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"]
# The ten strong colours, and then their pale twins.
COLOURS = [matplotlib.colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
CONVERGED: dict[str, Any] = {"marker": "o", "linestyle": "", "markeredgecolor": "white", "zorder": 5}
KEPT: dict[str, Any] = CONVERGED | {"marker": "*", "markersize": 14}
MOST_LAYERS = 6  # whose kernels are drawn


@contextmanager
def figure(
    path: Path, width: float, height: float, layout: Literal["constrained", None] = "constrained"
) -> Iterator[Figure]:
    """A figure that is saved when the block ends. Users' text in it is never read as TeX."""
    installed = get_font_names()
    fonts = [name for name in FONTS if name in installed]
    with matplotlib.rc_context(STYLE), matplotlib.rc_context({"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in all of them; it is drawn as a box
        drawing = Figure((width, height), dpi=110, layout=layout)
        yield drawing
        drawing.savefig(path, pil_kwargs={"compress_level": 3})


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


def loss_curves(summary: Summary, path: Path, title: str, against: str = "epoch") -> None:
    """Mean validation loss with 95% bands, by epoch or by seconds. The right panel enlarges the endings."""
    with figure(path, 11, 4.4) as drawing:
        whole, close = drawing.subplots(1, 2)
        for axes in (whole, close):
            _draw_curves(axes, summary, against)
        whole.set(title=title, ylabel="validation loss")
        if (summary.table.final_loss > 0).any():
            logarithmic(whole, "y")
        _close_in(close, summary)
        if against == "seconds":
            logarithmic(whole, "x")
        drawing.legend(*whole.get_legend_handles_labels(), loc="outside right center")


def _close_in(axes: Axes, summary: Summary) -> None:
    """On the median final loss, where the curves are too crowded to tell apart in the whole view."""
    finals = np.array([entry.finals.mean() for entry in summary.entries if entry.sound])
    if not len(finals):
        return
    middle = statistics.median_high(finals)
    near = finals[np.abs(finals - middle) <= 0.5 * middle]
    margin = max(np.ptp(near), 0.05 * middle, 1e-9)
    axes.set(title="closer up", ylim=(near.min() - 0.3 * margin, near.max() + 2 * margin))


def _stopped_early(entry: InitializerRuns) -> list[RunResult]:
    """The runs whose weights are those of an earlier epoch than their last."""
    return [result for result in entry.sound if result.kept_epoch < len(result.history) - 1]


def _draw_entry(axes: Axes, entry: InitializerRuns, converged: Any, against: str, colour: Any) -> None:
    losses = entry.curves("val_loss")
    steps = entry.curves(against).mean(axis=0)
    mean = losses.mean(axis=0)
    half = half_interval(losses)
    axes.plot(steps, mean, color=colour, label=entry.name, linewidth=1.4, marker="." if len(mean) < 3 else "")
    band = FillBetweenPolyCollection("x", steps, mean - half, mean + half, color=colour, alpha=0.15, linewidth=0)
    axes.add_collection(band, autolim=False)  # few runs give wide bands, which would flatten the curves
    if pd.notna(converged):
        axes.plot(steps[int(converged)], mean[int(converged)], color=colour, **CONVERGED)
    for result in _stopped_early(entry):
        axes.plot(getattr(result.kept, against), result.kept.val_loss, color=colour, **KEPT)


def _draw_curves(axes: Axes, summary: Summary, against: str) -> None:
    for entry, colour in zip(summary.entries, cycle(COLOURS)):
        if entry.sound:
            _draw_entry(axes, entry, summary.row(entry.name).converged_epoch, against, colour)
    # With no points, these two only add to the legend.
    if summary.table.converged_epoch.notna().any():
        axes.plot([], [], color="0.4", label="converged", **CONVERGED)
    kept = [result.kept_epoch for entry in summary.entries for result in _stopped_early(entry)]
    if kept:
        axes.plot([], [], color="0.4", label=f"kept epoch {kept[0]}" if len(kept) == 1 else "kept epoch", **KEPT)
    for (name, level), dashes in zip(summary.baselines.items(), (":", "--"), strict=False):
        axes.axhline(level, color="black", linestyle=dashes, linewidth=1, label=name)
    axes.set_xlabel("epoch" if against == "epoch" else "seconds, the initializer's included")


def matrices(result: RunResult, path: Path, title: str) -> None:
    """Kernels before and after training: all of them, or of a deep network an even choice."""
    count = len(result.network.kernels)
    depth = min(count, MOST_LAYERS)
    layers = np.linspace(0, count - 1, depth).round().astype(int)
    # A fixed layout, as this is drawn for every initialiser and solving for one takes longer than drawing.
    with figure(path, 2.6 * max(depth, 1), 5.2, layout=None) as drawing:
        grid = drawing.subplots(2, max(depth, 1), squeeze=False)[:, :depth]
        drawing.subplots_adjust(0.01, 0.01, 0.99, 0.87, wspace=0.06, hspace=0.16)
        drawing.suptitle(f"{title}: inputs down, units across; red is positive")
        for row, stage, network in zip(grid, ("initial", "final"), (result.initial, result.network), strict=True):
            for axes, layer in zip(row, layers, strict=True):
                _draw_kernel(axes, network.kernels[layer], f"{stage} layer {layer + 1}")


def _draw_kernel(axes: Axes, kernel: np.ndarray, name: str) -> None:
    inputs, outputs = kernel.shape
    reach = float(np.abs(kernel).max()) or 1
    axes.imshow(kernel, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    axes.set_title(f"{name}: {inputs} x {outputs}, ±{reach:.2g}", fontsize=9, y=1)
    axes.set_axis_off()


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
