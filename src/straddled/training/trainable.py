"""The seam between the loop and what it trains.

The dense autoencoder (dense.py) is one kind of trainable model, which is plain arrays and also has a fast engine.
A PyTorch or Keras model (framework.py) is the other. Nothing else asks which it has.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import Split
from ..initializers.contracts import Initializer
from .config import TrainingConfig
from .dense import DenseModel
from .engines import Engine
from .framework import FrameworkModel


class Weights(Protocol):
    """A model at one moment. It can go to a worker, and be stored with no pickle."""

    @property
    def arrays(self) -> Mapping[str, np.ndarray]: ...

    @property
    def kernels(self) -> Sequence[np.ndarray]:
        """As (fan in, outputs) matrices, to look at."""

    def __call__(self, rows: np.ndarray) -> np.ndarray: ...

    def encode(self, rows: np.ndarray) -> np.ndarray: ...


class Trainable(Protocol):
    """The model that a config describes, sized for one data set."""

    @property
    def config(self) -> TrainingConfig: ...

    @property
    def can_stack(self) -> bool:
        """Whether several runs can train as one batched model."""

    @property
    def reconstructs(self) -> bool:
        """Whether its target is its input, under one of our losses."""

    @property
    def has_encoder(self) -> bool: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """What was worked out about a user's model, to tell them."""

    @property
    def weight_count(self) -> int:
        """0 where it is not known beforehand."""

    def check(self, initializers: Sequence[Initializer], make_split: Callable[[], Split]) -> None:
        """Refuse now what would fail later, with any of these initialisers."""

    def random_state(self, run: int) -> AbstractContextManager[None]:
        """Within this, a framework's own random numbers are the run's. The caller's are then put back."""

    def warm_up(self, split: Split) -> None:
        """Pay what is paid once in a process, such as compiling, so that no run's clock counts it."""

    def initialize(self, split: Split, run: int) -> Weights: ...

    def engine(self, weights: Weights, split: Split, cores: int | None) -> Engine:
        """What trains a copy of the weights. A lone run may be given `cores`."""

    def restore(self, arrays: Mapping[str, np.ndarray], run: int) -> Weights: ...

    def latent_size(self, split: Split) -> int:
        """How many numbers a row's code has; 0 with no encoder."""

    def dead_units(self, weights: Weights, rows: np.ndarray) -> list[int]:
        """For each hidden layer that is known, the units that give the same value for every row."""

    def run_bytes(self, rows: int) -> int:
        """Roughly the memory that one run takes, the rows aside."""


def trainable(config: TrainingConfig, data: Dataset) -> Trainable:
    kind = DenseModel if config.architecture == "dense" else FrameworkModel
    return kind.of(config, data)
