"""The rows that an initialiser sees."""

import numpy as np

from ..core.seeds import sample, stream
from ..data.splits import Split
from ..initializers.contracts import needs_data
from ..nn.losses import imputed
from .config import TrainingConfig

SHOWN_CELLS = 50_000_000


def shown_rows(config: TrainingConfig, split: Split, run: int) -> np.ndarray:
    """Training rows only, with their blanks filled; none, if it needs none."""
    most = SHOWN_CELLS // split.train.shape[1] if needs_data(config.initializer) else 0
    return imputed(sample(split.train, most, stream(config.seed, "start", run)), split.fill)
