"""The units of work that an executor spreads over its workers."""

from dataclasses import dataclass

import numpy as np

from ..analysis.baselines import baselines
from ..core.errors import StraddledError
from ..data.dataset import Dataset
from ..data.splits import Split, partition, split
from ..training.engines import engine_name
from ..training.loop import Result, Watcher, fit
from ..training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Training:
    recipe: Recipe
    run: int = 0
    tuning: bool = False  # whether rows are set aside to choose by

    @classmethod
    def of(cls, result: Result) -> "Training":
        return cls(result.recipe, result.run, result.tuned)

    def split(self, data: Dataset) -> Split:
        return split(data, self.recipe.scale, self.recipe.seed, self.run, self.tuning)

    def check(self, data: Dataset) -> None:
        """Refuse now whatever would fail later."""
        engine_name(self.recipe)
        self.recipe.architecture(len(data.columns))
        partition(data, self.recipe.seed, self.run, self.tuning)
        if self.recipe.scale == "none" and self.recipe.output == "sigmoid":
            low, high = np.nanmin(data.rows), np.nanmax(data.rows)
            if low < -1e-6 or high > 1 + 1e-6:
                raise StraddledError(
                    f"A sigmoid output lies between 0 and 1, but {data.name} runs from {low:.4g} to {high:.4g}. "
                    "Use --scale minmax or --output linear."
                )

    def __call__(self, data: Dataset, watch: Watcher) -> Result:
        return fit(self.recipe, self.split(data), self.run, watch)


@dataclass(frozen=True, eq=False)
class Baselines:
    """The baselines' losses on the same split as a training."""

    beside: Training

    def __call__(self, data: Dataset, watch: Watcher) -> dict[str, float]:
        recipe = self.beside.recipe
        return baselines(recipe.loss, self.beside.split(data), recipe.architecture(len(data.columns)).code_width)
