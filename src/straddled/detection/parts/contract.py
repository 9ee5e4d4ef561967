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
    codes: np.ndarray
    outputs: np.ndarray
    categories: Sequence[slice] = ()  # the features of each column that has several; the last is its pool's


@dataclass(frozen=True, eq=False)
class Part(ABC):
    """One view of how odd a row is. It gives distances, blame or both.

    A part is a frozen dataclass whose fields are the arrays to store. None of them may hold a training row.
    """

    @classmethod
    @abstractmethod
    def fit(cls, evidence: Evidence, rng: np.random.Generator) -> Self:
        """Learn from a sample of the training rows."""

    def distances(self, evidence: Evidence) -> np.ndarray | None:
        """For each row, 0 or more, in any unit. Larger is odder."""
        return None

    def blame(self, evidence: Evidence) -> np.ndarray | None:
        """For each cell, 0 or more, in standard deviations. Larger is more to blame."""
        return None


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)
