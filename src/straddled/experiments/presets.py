"""Whole sets of settings, which single options then override."""

from dataclasses import asdict
from typing import Any

from ..analysis.convergence import Convergence
from ..core.errors import unknown
from ..core.options import option_named
from ..data.dataset import Dataset
from ..initializers.contracts import Start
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
    return {"optimizer": "adam", "learning_rate": 0.001, "batch_size": 64, "epochs": 100, "output": "linear"}


PRESETS = {"paper": paper, "practical": practical}


def preset_name(data: Dataset, preset: str | None) -> str:
    """The paper's settings are the default for its data sets, and practical ones for anything else."""
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return preset or ("paper" if data.paper_scaler else "practical")


def recipe_for(data: Dataset, start: Start, preset: str | None = None, **given: Any) -> Recipe:
    for name in given:
        option_named(Recipe, name)
    return Recipe(start, **PRESETS[preset_name(data, preset)](data, given) | given)


def rule_for(data: Dataset, epochs: int, preset: str | None = None, **given: Any) -> Convergence:
    """The paper's rule; outside its preset, the window is a tenth of the epochs, as for its synthetic data."""
    if preset_name(data, preset) == "paper":
        return Convergence(**asdict(PAPER_RULES.get(data.name, Convergence())) | given)
    return Convergence(**{"alpha": max(epochs // 10, 2), **given})
