"""Whole sets of settings, which single options then override."""

from dataclasses import asdict, replace
from typing import Any

from ..analysis.convergence import Convergence
from ..core.errors import StraddledError, unknown
from ..core.options import option_named
from ..data.dataset import Dataset
from ..initializers.contracts import Initializer
from ..initializers.registry import resolve
from .config import TrainingConfig

# Where the paper departs from its settings for the synthetic data, which are the classes' defaults.
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "mnist": {"batch_size": 256},
    "fashion-mnist": {"batch_size": 256},
    "swarm": {"epochs": 1500},
}
# For any architecture but dense, unless the paper's preset is asked for.
OTHER_ARCHITECTURES = {"optimizer": "adam", "learning_rate": 0.001, "batch_size": 64, "epochs": 20}
ARCHITECTURE_SETTINGS: dict[Any, dict[str, Any]] = {
    "conv": {"layers": (8, 16, 4, 16, 8)},  # a code of fewer ReLU channels often dies whole
    "classifier": {"layers": (64, 64), "loss": "cross_entropy"},
}
PAPER_RULES = {
    "mnist": Convergence(0.005, 250),
    "fashion-mnist": Convergence(0.005, 250),
    "swarm": Convergence(0.005, 500),
}


def paper(data: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    return PAPER_SETTINGS.get(data.name, {})


def practical(data: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    rows, columns = data.shape
    code = max(min(columns // 3, 33), min(columns - 1, 2), 1)
    unit_range = given.get("output") == "sigmoid" or given.get("loss") == "bce"
    return {
        "layers": (64, code, 64),
        "scale": "minmax" if unit_range else "standard",
        "output": "sigmoid" if unit_range else "linear",
        "optimizer": "adam",
        "learning_rate": 0.001,
        "batch_size": min(max(rows // 200, 64), 512),
        "epochs": 100,
        "patience": 5,
    }


PRESETS = {"paper": paper, "practical": practical}
STARTS = {"paper": "straddled", "practical": "pca"}
UPSETTING = ("tied", "dropout", "code_noise")  # these undo a fitted decoder, after which a random start ends lower


def preset_name(data: Dataset, preset: str | None) -> str:
    """The paper's settings are the default for its data sets, and practical ones for anything else."""
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return preset or ("paper" if data.paper_scaler else "practical")


def config_for(
    data: Dataset, start: str | Initializer | None = None, preset: str | None = None, **given: Any
) -> TrainingConfig:
    for name in given:
        option_named(TrainingConfig, name)
    name, dense = preset_name(data, preset), given.get("architecture", "dense") == "dense"
    if data.packing and dense:
        raise StraddledError("Targets need your own model. Pass architecture=, a function that makes it.")
    settings = PRESETS[name](data, given) if dense or preset == "paper" else OTHER_ARCHITECTURES
    own = {} if dense else _own_settings(data, given["architecture"])
    usual = STARTS[name] if dense else "straddled_full"
    usual = "glorot_uniform" if any(map(given.get, UPSETTING)) else usual
    config = TrainingConfig(resolve(start or usual), **settings | own | given)
    # A regulariser gives up some of the clean loss on purpose, so stopping by that loss would undo it.
    whole_course = set(config.variants) - {"tied", "code_activation"}
    return replace(config, patience=given.get("patience")) if whole_course else config


def _own_settings(data: Dataset, architecture: Any) -> dict[str, Any]:
    if data.packing:
        return {"scale": "none", "loss": "cross_entropy" if data.packing.whole_targets else "mse"}
    return ARCHITECTURE_SETTINGS.get(architecture, {})


def rule_for(data: Dataset, config: TrainingConfig, preset: str | None = None, **given: Any) -> Convergence:
    """The paper's rule; outside its preset, the window is a tenth of the epochs, as for its synthetic data."""
    if preset_name(data, preset) == "paper" and config.architecture == "dense":
        return Convergence(**asdict(PAPER_RULES.get(data.name, Convergence())) | given)
    return Convergence(**{"alpha": max(config.epochs // 10, 2), **given})
