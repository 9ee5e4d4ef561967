"""The detector: its parts, and the calibration that makes one score of their distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..features.scaler import Scaler
from ..nn.losses import imputed
from ..nn.network import Network
from .calibration import Calibration
from .imputer import Imputer
from .parts.contract import Evidence, Finding, Part

IMPUTING_STEPS = 5


class Examiner(NamedTuple):
    """Fills the blanks of scaled rows, and runs the network on them."""

    network: Network
    scaler: Scaler
    categories: Sequence[slice]
    imputer: Imputer | None

    def __call__(self, scaled: np.ndarray) -> Evidence:
        """In double precision, so that a row gives the same figures alone as in a batch."""
        rows = scaled.astype(float)
        blank = np.isnan(scaled)
        with_blanks = np.flatnonzero(blank.any(axis=1))
        if len(with_blanks):
            rows[with_blanks] = self._filled(rows[with_blanks])
        codes = self.network.encode(rows)
        return Evidence(rows, blank, self.scaler.straightened(rows), codes, self.network.decode(codes), self.categories)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        """With no imputer, each blank starts as its mean, and becomes what the network makes of the rest."""
        if self.imputer:
            return imputed(rows, self.imputer.filled(rows))
        filled = imputed(rows, self.scaler.fill)
        for _ in range(IMPUTING_STEPS):
            filled = imputed(rows, self.network(filled))
        return filled


@dataclass(frozen=True, eq=False)
class Detector:
    parts: dict[str, Part]
    calibration: Calibration
    fewest_values: int  # columns that a row must have, to get a score

    def inspect(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score, and each cell's blame: the sum over the parts that give any, or -1 for a blank."""
        findings = [part.inspect(evidence) for part in self.parts.values()]
        blame = reduce(np.add, [finding.blame for finding in findings if finding.blame is not None])
        blame[evidence.blank] = -1
        return self.calibration.scores(distances_in(findings)), blame


def distances_in(findings: Sequence[Finding]) -> np.ndarray:
    """Rows by the parts that give any."""
    return np.array([finding.distances for finding in findings if finding.distances is not None], float).T
