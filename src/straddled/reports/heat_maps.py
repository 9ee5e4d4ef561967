"""Heat maps of each initialiser's kernels: at the start, after training, and the change."""

import math
from pathlib import Path

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import SymLogNorm

from ..training.history import RunResult
from .figures import COLUMN_WIDTH, figure, wrapped

MOST_LAYERS = 6  # whose kernels are drawn
STAGES = ("at the start", "after training", "change")
LAYER_HEIGHT, ABOVE, BELOW = 0.62, 0.3, 0.45  # inches
TITLE_LINE = 0.14  # inches
MOST_DECADES = 4


def shared_scale(results: list[RunResult]) -> SymLogNorm:
    """One scale for all. It is logarithmic, as one start's weights may be a hundred times another's."""
    kernels = [kernel for result in results for stages in _kernels(result).values() for kernel in stages]
    sizes = [float(np.abs(kernel).max()) for kernel in kernels if kernel.any()] or [1.0]
    top = math.ceil(math.log10(max(sizes)))
    typical = math.floor(math.log10(np.median(sizes)))
    linear_within = 10.0 ** max(typical - 1, top - MOST_DECADES)
    return SymLogNorm(linear_within, vmin=-(10.0**top), vmax=10.0**top)


def heat_maps(result: RunResult, scale: SymLogNorm, path: Path, title: str) -> None:
    """A row for each layer. It is also saved as an SVG, which takes a fraction of a PDF's time."""
    layers = _kernels(result)
    title = wrapped(title, 50)
    above = ABOVE + TITLE_LINE * len(title.splitlines())
    height = above + LAYER_HEIGHT * max(len(layers), 1) + BELOW
    # A fixed layout, as this is drawn for every initialiser and solving for one takes longer than drawing.
    with figure(path, COLUMN_WIDTH, height, layout=None, also=[".svg"]) as drawing:
        drawing.suptitle(title, y=1 - 0.05 / height)
        grid = drawing.add_gridspec(max(len(layers), 1), len(STAGES), wspace=0.06, hspace=0.1)
        grid.update(left=0.2, right=0.98, top=1 - above / height, bottom=BELOW / height)
        for row, (layer, kernels) in enumerate(layers.items()):
            for column, kernel in enumerate(kernels):
                axes = drawing.add_subplot(grid[row, column])
                axes.imshow(kernel, cmap="RdBu_r", norm=scale, aspect="auto", interpolation="nearest")
                axes.set_axis_off()
                if row == 0:
                    axes.set_title(STAGES[column], y=1)
                if column == 0:
                    name = f"layer {layer + 1}\n{kernel.shape[0]} x {kernel.shape[1]}"
                    axes.text(-0.06, 0.5, name, transform=axes.transAxes, ha="right", va="center")
        bar = drawing.add_axes((0.2, 0.27 / height, 0.74, 0.08 / height))
        drawing.colorbar(
            ScalarMappable(scale, "RdBu_r"), bar, orientation="horizontal", ticks=_ticks(scale), format="%g"
        )
        bar.minorticks_off()
        bar.text(-0.03, 0.5, "weight", transform=bar.transAxes, ha="right", va="center")


def _ticks(scale: SymLogNorm) -> list[float]:
    """Powers of ten on both sides of 0, as many as have room."""
    top = round(math.log10(scale.vmax or 1))
    bottom = round(math.log10(scale.linthresh))
    sizes = [10.0**power for power in range(top, bottom - 1, -1 if top - bottom <= 2 else -2)]
    return sorted([0, *sizes, *(-size for size in sizes)])


def _kernels(result: RunResult) -> dict[int, tuple[np.ndarray, ...]]:
    """By layer, a kernel for each of `STAGES`. Of a deep network, an even choice of layers."""
    before = result.initial.kernels
    after = result.network.kernels
    layers = np.linspace(0, len(after) - 1, min(len(after), MOST_LAYERS)).round().astype(int)
    return {layer: (before[layer], after[layer], after[layer] - before[layer]) for layer in layers}
