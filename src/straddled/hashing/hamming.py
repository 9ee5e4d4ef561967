"""Exact search among packed codes, by FAISS."""

import math
from functools import cached_property

import faiss
import numpy as np

ADDRESS_BITS = 32  # the longest code that serves as an address
LOOKUP_COST = 30  # of one address, in codes scanned


class Hamming:
    """Results are distances and places among the codes: the nearest first, and of equals the earliest."""

    def __init__(self, codes: np.ndarray, bits: int) -> None:
        self.codes, self.bits = codes, bits

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return faiss.knn_hamming(queries, self.codes, min(count, len(self.codes)))

    def within(self, query: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
        """The Hamming ball round one code. A small ball is looked up address by address, whatever the index's size."""
        radius = min(radius, self.bits)  # FAISS never ends if asked to flip more bits than there are
        addresses = sum(math.comb(self.bits, flips) for flips in range(radius + 1))
        if self.bits <= ADDRESS_BITS and addresses * LOOKUP_COST < len(self.codes):
            self._table.nflip = radius
            _, distances, places = self._table.range_search(query[None], radius + 1)
        else:
            _, distances, places = self._list.range_search(query[None], radius + 1)
        order = np.lexsort((places, distances))
        return distances[order].astype(int), places[order]

    @cached_property
    def _table(self) -> faiss.IndexBinaryHash:
        (table := faiss.IndexBinaryHash(8 * self.codes.shape[1], self.bits)).add(self.codes)
        return table

    @cached_property
    def _list(self) -> faiss.IndexBinaryFlat:
        (flat := faiss.IndexBinaryFlat(8 * self.codes.shape[1])).add(self.codes)
        return flat
