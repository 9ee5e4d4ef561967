"""Whole sets of settings, which single options then override."""

from dataclasses import asdict
from typing import Any

from ..analysis.convergence import Convergence
from ..core.errors import unknown
from ..core.options import option_named
from ..data.dataset import Dataset
from ..initializers.contracts import Start
from ..initializers.registry import resolve
from ..training.recipe import Recipe

# Where the paper departs from its settings for the synthetic data, which are the classes' defaults.
PAPER_RECIPES: dict[str, dict[str, Any]] = {
    "mnist": {"batch_size": 256},
    "fashion-mnist": {"batch_size": 256},
    "swarm": {"epochs": 1500},
}
PAPER_RULES = {
    "mnist": Convergence(0.005, 250),
    "fashion-mnist": Convergence(0.005, 250),
    "swarm": Convergence(0.005, 500),
}


def paper(data: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    return PAPER_RECIPES.get(data.name, {})


def practical(data: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    rows, columns = data.rows.shape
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


def preset_name(data: Dataset, preset: str | None) -> str:
    """The paper's settings are the default for its data sets, and practical ones for anything else."""
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return preset or ("paper" if data.paper_scaler else "practical")


def recipe_for(data: Dataset, start: str | Start | None = None, preset: str | None = None, **given: Any) -> Recipe:
    for name in given:
        option_named(Recipe, name)
    preset = preset_name(data, preset)
    return Recipe(resolve(start or STARTS[preset]), **PRESETS[preset](data, given) | given)


def rule_for(data: Dataset, epochs: int, preset: str | None = None, **given: Any) -> Convergence:
    """The paper's rule; outside its preset, the window is a tenth of the epochs, as for its synthetic data."""
    if preset_name(data, preset) == "paper":
        return Convergence(**asdict(PAPER_RULES.get(data.name, Convergence())) | given)
    return Convergence(**{"alpha": max(epochs // 10, 2), **given})
