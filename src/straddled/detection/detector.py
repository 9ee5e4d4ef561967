"""The detector: its parts, and the calibration that makes one score of their distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.blocks import blocks
from ..core.seeds import sample
from ..nn.losses import imputed
from ..nn.network import Network
from .calibration import Calibration
from .parts import PARTS
from .parts.contract import Evidence, Part

# Beyond these the detector is fitted to a sample.
FIT_ROWS = 20_000
FIT_CELLS = 4_000_000
IMPUTING_STEPS = 5


@dataclass(frozen=True, eq=False)
class Detector:
    parts: dict[str, Part]
    calibration: Calibration

    @classmethod
    def fit(
        cls, network: Network, fill: np.ndarray, train: np.ndarray, held_out: np.ndarray, categories: Sequence[slice]
    ) -> "Detector":
        """Fit the parts to scaled training rows, and calibrate them on scaled rows that were not trained on."""
        rng = np.random.default_rng(0)
        most = min(FIT_ROWS, max(FIT_CELLS // train.shape[1], 500))
        evidence = examine(network, fill, sample(train, most, rng), categories)
        parts = {name: part.fit(evidence, rng) for name, part in PARTS.items()}

        held_out = sample(held_out, FIT_ROWS, rng)
        distances = []
        for at in blocks(*held_out.shape):
            evidence = examine(network, fill, held_out[at].astype(float), categories)
            distances.append(_distances(parts, evidence))
        return cls(parts, Calibration.fit(np.concatenate(distances)))

    def scores(self, evidence: Evidence) -> np.ndarray:
        return self.calibration.scores(_distances(self.parts, evidence))

    def blame(self, evidence: Evidence) -> np.ndarray:
        """For each cell, the sum over the parts that give any. A blank gets -1, as it is never to blame."""
        blames = [part.blame(evidence) for part in self.parts.values()]
        total = np.sum([blame for blame in blames if blame is not None], axis=0)
        total[evidence.blank] = -1
        return total


def examine(network: Network, fill: np.ndarray, scaled: np.ndarray, categories: Sequence[slice]) -> Evidence:
    """Run the network on scaled rows. Each blank starts as `fill`, and becomes what the network makes of the rest."""
    blank = np.isnan(scaled)
    rows = imputed(scaled, fill)
    with_blanks = np.flatnonzero(blank.any(axis=1))
    if len(with_blanks):
        for _ in range(IMPUTING_STEPS):
            rows[with_blanks] = imputed(scaled[with_blanks], network(rows[with_blanks]))
    codes = network.encode(rows)
    return Evidence(rows, blank, codes, network.decode(codes), categories)


def _distances(parts: dict[str, Part], evidence: Evidence) -> np.ndarray:
    columns = [part.distances(evidence) for part in parts.values()]
    return np.column_stack([column for column in columns if column is not None])
