"""What a part of the detector is given, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


class Evidence(NamedTuple):
    """A block of scaled rows, and what the network made of them."""

    rows: np.ndarray  # with the blanks filled in
    blank: np.ndarray  # which cells those were
    straight: np.ndarray  # the same rows, but with no heavy tail scaled like a logarithm
    codes: np.ndarray
    outputs: np.ndarray
    categories: Sequence[slice] = ()  # the features of each column that has several; the last is its pool's

    def take(self, index: np.ndarray | slice) -> "Evidence":
        *arrays, categories = self
        return Evidence._make([*(array[index] for array in arrays), categories])


class Finding(NamedTuple):
    """What a part makes of a block of rows: distances, blame or both. Both are 0 or more, and larger is odder."""

    distances: np.ndarray | None = None  # for each row, in any unit
    blame: np.ndarray | None = None  # for each cell, in standard deviations


@dataclass(frozen=True, eq=False)
class Part(ABC):
    """One view of how odd a row is.

    A part is a frozen dataclass whose fields are the arrays to store. None of them may hold a training row.
    """

    @classmethod
    @abstractmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        """Learn from a sample of the training rows, of which the share `contamination` may be anomalies."""

    @abstractmethod
    def inspect(self, evidence: Evidence) -> Finding:
        """A row's finding must not depend on the other rows, nor grow because a cell is blank."""


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)
