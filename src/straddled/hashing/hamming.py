"""Exact search among packed codes, by FAISS."""

import math
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from ..core.errors import require_extra

ADDRESS_BITS = 32  # the longest code that serves as an address
LOOKUP_COST = 30  # of one address, in codes scanned


class Hamming:
    """Results are distances and places among the codes: the nearest first, and of equals the earliest."""

    def __init__(self, codes: np.ndarray, bits: int) -> None:
        require_extra("hashing")
        self.codes = codes
        self.bits = bits

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return _faiss().knn_hamming(queries, self.codes, min(count, len(self.codes)))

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
    def _table(self) -> Any:
        table = _faiss().IndexBinaryHash(8 * self.codes.shape[1], self.bits)
        table.add(self.codes)
        return table

    @cached_property
    def _list(self) -> Any:
        flat = _faiss().IndexBinaryFlat(8 * self.codes.shape[1])
        flat.add(self.codes)
        return flat


def _faiss() -> Any:
    """It is an extra, and our modules must import without it."""
    return import_module("faiss")
