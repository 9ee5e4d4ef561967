"""The parts of a model in format 1, which keeps its scores."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .contract import Evidence, Finding, Part, squared_lengths
from .mahalanobis import Inputs, Residuals


class FirstResiduals(Residuals):
    def inspect(self, evidence: Evidence) -> Finding:
        residuals = np.where(evidence.blank, 0, evidence.rows - evidence.outputs)
        return Finding(self.lengths((residuals - self.mean) / self.size, evidence.categories))


@dataclass(frozen=True, eq=False)
class Prototypes(Part):
    offset: np.ndarray
    span: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> NoReturn:
        raise TypeError("Prototypes are only ever read from a stored model.")

    def inspect(self, evidence: Evidence) -> Finding:
        points = (evidence.rows - self.offset) / self.span
        excess = points.astype(np.float32) @ (-2 * self.centres.T) + squared_lengths(self.centres)
        return Finding(np.sqrt(squared_lengths(points - self.centres[excess.argmin(axis=1)])))


FIRST_PARTS: dict[str, type[Part]] = {"residuals": FirstResiduals, "inputs": Inputs, "prototypes": Prototypes}
