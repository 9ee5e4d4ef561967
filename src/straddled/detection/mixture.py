"""A mixture of Gaussians, fitted by expectation-maximisation to rows that may have blanks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

GROUP_CELLS = 2_000_000  # in the arrays of one group of rows
PRIOR_ROWS = 5  # each component's covariance counts that of all the rows as so many of its own
TEMPER = 0.6  # below 1, neighbouring components share a row, which makes its estimates steadier


class Group(NamedTuple):
    """Rows that have equally many blanks, as each component of a mixture sees them."""

    members: np.ndarray  # their indices
    places: np.ndarray  # rows by blanks: the feature of each
    shares: np.ndarray  # components by rows: how likely each is to be the row's
    expected: np.ndarray  # components by rows by blanks
    covariances: np.ndarray  # components by rows by blanks by blanks: the doubt about those


@dataclass(frozen=True, eq=False)
class Mixture:
    means: np.ndarray  # components by features
    precisions: np.ndarray  # the inverse of each covariance matrix
    log_heights: np.ndarray  # of each component's peak, with its weight

    @classmethod
    def around(cls, means: np.ndarray, covariances: np.ndarray, weights: np.ndarray) -> Self:
        _, log_volumes = np.linalg.slogdet(covariances)
        return cls(means, np.linalg.inv(covariances), np.log(weights) - log_volumes / 2)

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """The rows, with each blank at its mean given the rest of its row."""
        filled = rows.copy()
        for group in self._groups(rows, fewest_blanks=1):
            filled[group.members[:, None], group.places] = np.einsum("kn,knm->nm", group.shares, group.expected)
        return filled

    def refitted(self, rows: np.ndarray, ridge: float, fewest_rows: int = 1) -> "Mixture":
        """One step of expectation-maximisation, which drops any component that has too few rows."""
        count, width = self.means.shape
        sizes = np.zeros(count)
        sums = np.zeros((count, width))
        products = np.zeros((count, width, width))
        for group in self._groups(rows, fewest_blanks=0):
            pairs = (group.places[:, :, None] * width + group.places[:, None, :]).ravel()
            filled = rows[group.members]
            for at, shares in enumerate(group.shares):
                np.put_along_axis(filled, group.places, group.expected[at], axis=1)
                weighted = filled * np.sqrt(shares)[:, None]
                doubt = np.bincount(pairs, (shares[:, None, None] * group.covariances[at]).ravel(), width * width)
                sizes[at] += shares.sum()
                sums[at] += shares @ filled
                products[at] += weighted.T @ weighted + doubt.reshape(width, width)

        kept = sizes >= min(fewest_rows, sizes.max())
        sizes = sizes[kept]
        means = sums[kept] / sizes[:, None]
        scatters = products[kept] - sums[kept][:, :, None] * means[:, None, :]
        pooled = scatters.sum(axis=0) / sizes.sum()
        covariances = (scatters + PRIOR_ROWS * pooled) / (sizes + PRIOR_ROWS)[:, None, None]
        return self.around(means, covariances + ridge * np.eye(width), sizes)

    def _groups(self, rows: np.ndarray, fewest_blanks: int) -> Iterator[Group]:
        counts = np.count_nonzero(np.isnan(rows), axis=1)
        for count in np.unique(counts[counts >= fewest_blanks]).tolist():
            index = np.flatnonzero(counts == count)
            step = max(GROUP_CELLS // (len(self.means) * (count * count + rows.shape[1])), 1)
            for start in range(0, len(index), step):
                yield self._group(rows, index[start : start + step], count)

    def _group(self, rows: np.ndarray, index: np.ndarray, count: int) -> Group:
        rows = rows[index]
        blank = np.isnan(rows)
        places = np.nonzero(blank)[1].reshape(len(rows), count)
        # Rows with the same blanks share the costly part.
        packed = np.packbits(blank, axis=1)
        _, firsts, patterns = np.unique(
            packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
        )
        among_blanks = self.precisions[:, places[firsts, :, None], places[firsts, None, :]]
        covariances = np.linalg.inv(among_blanks)[:, patterns]
        log_narrowness = np.linalg.slogdet(among_blanks)[1][:, patterns]

        flat_places = np.flatnonzero(blank)
        squares = np.empty((len(self.means), len(rows)))
        expected = np.empty((len(self.means), len(rows), count))
        for at, mean in enumerate(self.means):
            centred = rows - mean
            centred.put(flat_places, 0)
            pulls = centred @ self.precisions[at]
            on_blanks = pulls.take(flat_places).reshape(places.shape)
            shifts = -np.einsum("nij,nj->ni", covariances[at], on_blanks)
            squares[at] = np.einsum("nd,nd->n", centred, pulls) + np.einsum("nm,nm->n", shifts, on_blanks)
            expected[at] = mean[places] + shifts

        fits = self.log_heights[:, None] - (log_narrowness + squares) / 2
        shares = np.exp(TEMPER * (fits - fits.max(axis=0)))
        return Group(index, places, shares / shares.sum(axis=0), expected, covariances)
