"""A level that is common, and a value that is common, but which do not occur together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.seeds import sample
from .contract import Evidence, Finding, Part, squared_lengths
from .histograms import Histograms, middle_ranks

NUMBER_CLASSES = 32  # of equal shares of the rows
MOST_TRIED = 400  # pairs of columns
MOST_PAIRS = 48
TRIED_ROWS = 8000
FEWEST_SHARING = 3  # rows. A combination of fewer counts as that of none, so that the tables give away no row.
CHANCE = 1.5  # what is taken off each surprise, for the noise in the counts
FLOOR = 10.0  # the distance of a row with no clash, as most are. It is high, so that a slight one counts for little.


@dataclass(frozen=True, eq=False)
class Clashes(Part):
    """For pairs of a category and another column, the logarithm of how much rarer each combination is than by chance.

    A table with no category has no pairs, and this part then gives nothing.
    """

    classes: Histograms  # summed over a column's features, which of its classes a cell is in
    firsts: np.ndarray  # each column's first feature
    pairs: np.ndarray  # two columns each
    surprises: np.ndarray  # pairs by classes by classes

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        if not evidence.categories:
            nothing = np.zeros(0)
            return cls(Histograms(nothing, nothing, nothing), nothing, nothing, nothing)
        evidence = evidence.take(sample(np.arange(len(evidence.rows)), TRIED_ROWS, rng))
        classes, firsts = _classes(evidence)
        size = int(max(classes.table.max() + 1, NUMBER_CLASSES))
        cells = _cells(classes, firsts, evidence, size).T.copy()

        is_category = np.isin(firsts, [span.start for span in evidence.categories])
        tried = sample(np.argwhere(np.triu(is_category[:, None] | is_category, 1)), MOST_TRIED, rng)
        surprises = np.zeros((len(tried), size + 1, size + 1), np.float32)
        strengths = np.zeros(len(tried))
        for place, (one, other) in enumerate(tried):
            surprises[place, :size, :size], strengths[place] = _surprises(cells[one], cells[other], size)
        strongest = np.argsort(-strengths)[: min(np.count_nonzero(strengths), MOST_PAIRS)]
        return cls(classes, firsts, tried[strongest], surprises[strongest])

    def inspect(self, evidence: Evidence) -> Finding:
        if not evidence.categories:
            return Finding()
        cells = _cells(self.classes, self.firsts, evidence, size=self.surprises.shape[1] - 1)
        surprises = self.surprises[np.arange(len(self.pairs)), cells[:, self.pairs[:, 0]], cells[:, self.pairs[:, 1]]]

        # Both columns of a pair bear its blame, so the one that clashes with most others bears most.
        width = evidence.rows.shape[1]
        is_in_pair = (self.firsts[self.pairs][:, :, None] == np.arange(width)).any(axis=1)
        blame = np.sqrt(2 * surprises @ is_in_pair.astype(np.float32))
        return Finding(FLOOR + np.sqrt(squared_lengths(surprises), dtype=float), blame)


def _classes(evidence: Evidence) -> tuple[Histograms, np.ndarray]:
    """A number's class is its share of the ranks, and a category's is its level. Also each column's first feature."""
    histograms = Histograms.of_counts(evidence)
    table = np.floor(NUMBER_CLASSES * middle_ranks(histograms.table))
    is_first = np.ones(len(table), bool)
    for span in evidence.categories:
        table[span] = np.arange(span.stop - span.start)[:, None] * histograms.is_upper
        is_first[span.start + 1 : span.stop] = False
    return histograms.with_table(table), np.flatnonzero(is_first)


def _cells(classes: Histograms, firsts: np.ndarray, evidence: Evidence, size: int) -> np.ndarray:
    """Rows by columns: the class of each, of which there are `size`. A blank has one of its own, after those."""
    cells = np.add.reduceat(classes(evidence.rows), firsts, axis=1).astype(int)
    return np.where(evidence.blank[:, firsts], size, np.minimum(cells, size))


def _surprises(ones: np.ndarray, others: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """For each combination of two columns' classes; and their mean, if one column were shuffled."""
    counts = np.bincount(ones * (size + 1) + others, minlength=(size + 1) ** 2).reshape(size + 1, -1)[:size, :size]
    total = max(counts.sum(), 1)
    by_chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / total
    ratios = by_chance / np.maximum(counts, FEWEST_SHARING - 1)
    surprises = np.log(np.maximum(ratios / np.exp(CHANCE), 1))
    return surprises, np.sum(surprises * by_chance) / total
