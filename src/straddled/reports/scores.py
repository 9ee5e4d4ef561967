"""Pictures of a model's scores and codes."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..core.seeds import sample
from ..detection.evaluation import Evaluation
from ..nn.principal import principal_axes
from .figures import figure

MOST_CLASSES = 10
MOST_POINTS = 5000
LONGEST_NAME = 30  # characters


def _groups(labels: np.ndarray) -> dict[str, np.ndarray]:
    """A mask for each of the commonest classes, and one for the rest."""
    texts = pd.Series(labels).astype(str).fillna("").str.removesuffix(".0")
    names = texts.replace("", "no label").str[:LONGEST_NAME]
    common = names.value_counts().index[:MOST_CLASSES]
    groups = {name: (names == name).to_numpy() for name in common}
    rest = ~names.isin(common)
    if rest.any():
        groups["others"] = rest.to_numpy()
    return groups


def labelled_histogram(evaluation: Evaluation, path: Path) -> None:
    scores, is_normal, is_anomaly, _ = evaluation.labelled
    shown = (is_normal | is_anomaly) & np.isfinite(scores)
    labels = np.array(["normal", "anomaly"], object)[is_anomaly[shown].astype(int)]
    score_histogram(scores[shown], labels, "label", evaluation.threshold, path, counted="rows")


def score_histogram(
    scores: np.ndarray,
    labels: np.ndarray,
    label_name: str,
    threshold: float,
    path: Path,
    counted: str = "validation rows",
) -> None:
    with figure(path, 7, 4) as drawing:
        axes = drawing.subplots()
        bins = np.histogram_bin_edges(scores[~np.isnan(scores)], 40).tolist()
        for name, mask in _groups(labels).items():
            axes.hist(scores[mask], bins, histtype="step", linewidth=1.5, label=name)
        axes.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
        axes.set(xlabel="anomaly score", ylabel=counted)
        axes.legend(title=label_name)


def latent_space(codes: dict[str, np.ndarray], labels: np.ndarray, label_name: str, path: Path) -> None:
    """For each title, codes along their first two principal axes."""
    shown = sample(np.arange(len(labels)), MOST_POINTS, np.random.default_rng(0))
    across = min(len(codes), 3)
    down = math.ceil(len(codes) / across)
    with figure(path, 4 * across + 2, 3.8 * down) as drawing:
        for place, (title, values) in enumerate(codes.items(), 1):
            axes = drawing.add_subplot(down, across, place)
            _scatter(axes, values[shown], labels[shown])
            axes.set(title=title, xticks=[], yticks=[], xlabel="first principal axis", ylabel="second")
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside right center", title=label_name, markerscale=2)


def _scatter(axes: Axes, codes: np.ndarray, labels: np.ndarray) -> None:
    centred = codes - codes.mean(axis=0)
    directions, _ = principal_axes(centred, 2, np.random.default_rng(0))
    points = centred @ directions
    points = np.pad(points, ((0, 0), (0, 2 - points.shape[1])))  # the codes may vary along fewer than two
    for name, mask in _groups(labels).items():
        axes.scatter(points[mask, 0], points[mask, 1], s=8, alpha=0.7, linewidths=0, label=name)
