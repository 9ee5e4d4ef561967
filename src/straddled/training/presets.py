"""Whole sets of settings, which single options then override."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..analysis.convergence import Convergence
from ..core.errors import StraddledError, unknown
from ..core.options import option_named, options_of
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..features.scaler import ScaleName
from ..initializers.contracts import Initializer
from ..initializers.registry import resolve
from .config import ARCHITECTURES, TrainingConfig
from .framework import FrameworkModel
from .variants import Variants

PRESETS = ("paper", "practical")
# Where the paper departs from its settings for the synthetic data, which are the classes' defaults.
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "mnist": {"batch_size": 256},
    "fashion-mnist": {"batch_size": 256},
    "swarm": {"epochs": 1500},
}
PAPER_RULES = {
    "mnist": Convergence(0.005, 250),
    "fashion-mnist": Convergence(0.005, 250),
    "swarm": Convergence(0.005, 500),
}
FRAMEWORK_SETTINGS = {"optimizer": "adam", "learning_rate": 0.001, "batch_size": 64, "epochs": 20}
ARCHITECTURE_SETTINGS: dict[Any, dict[str, Any]] = {
    "conv": {"layers": (8, 16, 4, 16, 8)},  # a code of fewer ReLU channels often dies whole
    "classifier": {"layers": (64, 64), "loss": "cross_entropy"},
}
UPSETTING = ("tied", "dropout", "code_noise")  # these undo a fitted decoder, after which random weights end lower


@dataclass(frozen=True)
class Preset:
    settings: dict[str, Any]
    initializer: str  # for `train`
    contestants: str  # for `compare`
    paper_rule: Convergence | None = None

    def config(self, initializer: str | Initializer | None = None) -> TrainingConfig:
        return TrainingConfig(resolve(initializer or self.initializer), **self.settings)

    def rule(self, **given: Any) -> Convergence:
        """The paper's rule; outside its preset, the window is a tenth of the epochs, as for its synthetic data."""
        rule = self.paper_rule or Convergence(alpha=max(self.config().epochs // 10, 2))
        return replace(rule, **given)


def preset_for(data: Dataset, name: str | None, given: Mapping[str, Any], comparing: bool = False) -> Preset:
    """The preset, with the given options in place of its own.

    Runs that are `comparing` starts take all their epochs, and by default Adam at a constant rate: their curves
    must line up, and should show what a start is worth in the training that most people run.
    """
    for key in given:
        option_named(TrainingConfig, key)
    if comparing:
        given = {**given, "patience": None}
    named = _named(data, name, given, comparing)
    initializer = "glorot_uniform" if any(given.get(key) for key in UPSETTING) else named.initializer
    preset = replace(named, settings=named.settings | dict(given), initializer=initializer)
    config = preset.config()
    settings = preset.settings | {"scale": _meant_scale(config.scale, data, name)}
    # Stopping by the clean loss would undo a regulariser, and a schedule that was asked for is followed to its end.
    if config.regularizers or given.get("schedule", "constant") != "constant":
        settings["patience"] = given.get("patience")
    if config.is_users and "loss" not in given:
        settings["loss"] = _usual_loss(FrameworkModel.of(config, data))
    return replace(preset, settings=settings)


def config_for(
    data: Dataset, initializer: str | Initializer | None = None, preset: str | None = None, **given: Any
) -> TrainingConfig:
    return preset_for(data, preset, given).config(initializer)


def _named(data: Dataset, name: str | None, given: Mapping[str, Any], comparing: bool) -> Preset:
    """The paper's settings are the default for its data sets, and practical ones for anything else."""
    if name is not None and name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    architecture = given.get("architecture", "dense")
    if data.log and architecture != "dense":
        raise StraddledError(f"{spelled('time')} is for the dense autoencoder. Leave out {spelled('architecture')}.")
    if architecture != "dense":
        return _for_framework(data, name, given)
    if name == "paper" or (name is None and data.paper_scaler):
        return _paper(data)
    return _practical(data, given, comparing)


def _usual_scale(data: Dataset) -> ScaleName:
    """Where the two are the same it goes by the plainer name, as stored studies of such tables do."""
    if data.log:  # whose windows are made of scaled rows
        return "none"
    return "robust" if data.needs_robust else "standard"


def _meant_scale(scale: ScaleName, data: Dataset, preset: str | None) -> ScaleName:
    """Pixels share one range, as everyone scales them; the paper's own sets do so already."""
    if scale == "minmax_each":
        return "minmax"
    is_the_papers = preset == "paper" or data.paper_scaler
    if scale == "minmax" and data.holds_images and not is_the_papers:
        return "minmax_all"
    return scale


def _paper(data: Dataset) -> Preset:
    settings = PAPER_SETTINGS.get(data.name, {})
    return Preset(settings, "straddled", "paper,pca", PAPER_RULES.get(data.name, Convergence()))


def _practical(data: Dataset, given: Mapping[str, Any], comparing: bool) -> Preset:
    columns = len(data.columns)
    smallest = 2 if columns > 2 else 1
    latent_size = min(max(columns // 3, smallest), 33)
    layers = given.get("layers", (64, latent_size, 64))
    unit_range = given.get("output") == "sigmoid" or given.get("loss") == "bce"
    settings = {
        "layers": layers,
        "scale": "minmax" if unit_range else _usual_scale(data),
        "output": "sigmoid" if unit_range else "linear",
        "patience": 5,
    }
    if given.get("optimizer", "adam" if comparing else _usual_optimizer(given)) == "soap":
        settings |= _soap_settings(len(data.rows), columns, layers)
    else:
        settings |= _adam_settings(len(data.rows))
    return Preset(settings, "pca", "paper,pca")


def _usual_optimizer(given: Mapping[str, Any]) -> str:
    """Keras has no SOAP, and the strengths that people know for the regularisers are for Adam's small steps."""
    variants = Variants(**{name: given[name] for name in options_of(Variants) if name in given})
    return "adam" if variants.torch_only or given.get("engine") == "keras" else "soap"


def _adam_settings(rows: int) -> dict[str, Any]:
    return {"optimizer": "adam", "learning_rate": 0.001, "batch_size": min(max(rows // 200, 64), 512), "epochs": 100}


def _soap_settings(rows: int, columns: int, layers: tuple[int, ...]) -> dict[str, Any]:
    """Chosen on OddBench's tables, and for wide rows on CIFAR's images."""
    rate = min(3.2 / (columns + sum(layers)), 0.02)  # every weight moves by about this, and their effects add up
    repays_rotating = min(columns, rows // 20, 256)  # a wide layer's rotations cost as much as so many rows
    batch_size = max(round(0.8 * math.sqrt(rows)), repays_rotating, 24)
    epochs = round(20 * (1000 / max(rows, 1)) ** 0.2)
    return {
        "optimizer": "soap",
        "learning_rate": float(f"{rate:.2g}"),
        "schedule": "cosine",
        "batch_size": min(batch_size, 512),
        "epochs": min(max(epochs, 10), 25),
    }


def _for_framework(data: Dataset, name: str | None, given: Mapping[str, Any]) -> Preset:
    architecture = given["architecture"]
    settings = _paper(data).settings if name == "paper" else FRAMEWORK_SETTINGS
    own = ARCHITECTURE_SETTINGS.get(architecture, {})
    if data.packing:
        own = {"scale": "none", "loss": "cross_entropy" if data.packing.whole_targets else "mse"}
    elif architecture not in ARCHITECTURES and name != "paper" and data.is_prepared:
        own = {"scale": "none"}
    classifies = architecture == "classifier" or given.get("loss") == "cross_entropy"
    if classifies or (data.packing and not data.packing.denoises):
        return Preset(settings | own, "straddled_full", "paper")
    return Preset(settings | own, "pca", "default,pca")


def _usual_loss(model: FrameworkModel) -> str:
    if model.calling.own_loss:
        return "own"
    return "bce" if model.calling.convention.logits else model.config.loss
