"""From word counts to a binary code."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..core.blocks import blocks
from ..nn.network import Network
from .words import Vocabulary

LONGEST = 200  # words


@dataclass(frozen=True, eq=False)
class Hasher:
    vocabulary: Vocabulary
    encoder: Network  # a bit is set where its output is positive
    reads: Literal["tfidf", "counts"]

    @property
    def bits(self) -> int:
        return len(self.encoder.layers[-1].bias)

    def codes(self, counts: csr_array) -> np.ndarray:
        """Packed into bytes, the first bit lowest, as FAISS takes them."""
        rows = self.vocabulary.tfidf(counts) if self.reads == "tfidf" else shortened(counts)
        codes = np.empty((rows.shape[0], math.ceil(self.bits / 8)), np.uint8)
        for block in blocks(len(codes), self.bits):
            codes[block] = np.packbits(self.encoder(rows[block]) > 0, axis=1, bitorder="little")
        return codes


def shortened(counts: csr_array) -> csr_array:
    """A long document's counts scaled down, or a few such would saturate every unit and rule every gradient."""
    factors = LONGEST / np.maximum(counts.sum(axis=1), LONGEST)
    return csr_array(diags_array(factors) @ counts)
