"""From the symptoms' distances to a score, the blame for it and the values that were expected."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...features.series.order import Track
from ...features.series.windows import Framing, Windows
from ...nn.network import Network
from ..threshold import NormalScores
from .symptoms import SYMPTOMS, Examiner, Findings

BLOCK_CELLS = 1 << 15
NAMES = list(SYMPTOMS)


class Judgement(NamedTuple):
    """For each row, or for each of its features."""

    scores: np.ndarray
    blame: np.ndarray
    symptoms: np.ndarray  # the worst, by its place in `SYMPTOMS`
    expected: np.ndarray  # scaled
    reconstructions: np.ndarray  # scaled
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class Gauge:
    """Symptoms by features. A distance counts from its median, and in steps of which one reaches its normal top."""

    typical: np.ndarray
    spread: np.ndarray

    def excess(self, findings: Findings) -> np.ndarray:
        """Symptoms by rows by features."""
        excess = np.array(list(findings.distances.values()))
        excess -= self.typical[:, None]
        excess /= self.spread[:, None]
        return np.maximum(excess, 0, out=excess)

    def scores(self, findings: Findings) -> np.ndarray:
        return scores_and_blame(self.excess(findings))[0]


def scores_and_blame(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By the 3-norm, so that the worst symptom decides, and several together count for more than one."""
    cubes = np.einsum("srf,srf,srf->rf", excess, excess, excess)
    return np.log1p(np.cbrt(cubes.sum(axis=1))), np.cbrt(cubes)


@dataclass(frozen=True, eq=False)
class SeriesDetector:
    framing: Framing
    examine: Examiner
    gauge: Gauge
    normal: NormalScores
    fewest_values: np.ndarray  # columns that a row must have, to get a score

    def judge(self, track: Track, wanted: np.ndarray, network: Network) -> Judgement:
        """The rows of a track that a mask wants, a block at a time, so that memory does not grow with the track."""
        memory = self.framing.history - 1
        step = max(BLOCK_CELLS // track.rows.shape[1], 4 * memory)
        parts = []
        for start in range(0, max(len(wanted), 1), step):
            first = max(start - memory, 0)
            windows = Windows(self.framing, track.take(slice(first, start + step)))
            kept = start - first + np.flatnonzero(wanted[start : start + step])
            parts.append([array[kept] for array in self._judged(windows, network)])
        return Judgement._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    def _judged(self, windows: Windows, network: Network) -> Judgement:
        findings = self.examine(windows, network)
        excess = self.gauge.excess(findings)
        scores, blame = scores_and_blame(excess)
        symptoms = np.zeros(blame.shape, np.int8)
        is_odd = blame > 1
        symptoms[is_odd] = excess[:, is_odd].argmax(axis=0)
        expected = findings.expected["jump"]
        for name, values in findings.expected.items():
            expected = np.where(symptoms == NAMES.index(name), values, expected)
        blame[windows.blank] = -1
        reconstructions = windows.as_scaled(windows.values - findings.residuals)
        return Judgement(scores, blame, symptoms, windows.as_scaled(expected), reconstructions, findings.codes)
