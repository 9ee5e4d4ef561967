"""Texts as sparse counts of words, and as TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from ..core.errors import StraddledError
from ..core.spelling import spelled

RARE_FROM = 500  # documents, from which a word that only one of them has is dropped


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]
    rarity: np.ndarray  # each word's inverse document frequency

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> tuple["Vocabulary", csr_array]:
        """The commonest words, English stop words aside, and the texts' counts of them."""
        fewest_holders = 2 if len(texts) >= RARE_FROM else 1
        counter = CountVectorizer(stop_words="english", max_features=size, min_df=fewest_holders, dtype=np.float32)
        try:
            counts = csr_array(counter.fit_transform(texts))
        except ValueError as error:
            raise StraddledError(
                f"The documents have no words in common, or none at all. Check {spelled('text')}."
            ) from error
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = 1 + np.log((1 + len(texts)) / (1 + holders), dtype=np.float32)
        return cls(counter.get_feature_names_out().tolist(), rarity), counts

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(vocabulary=self.words, dtype=np.float32)

    def counts(self, texts: Sequence[str]) -> csr_array:
        return csr_array(self._counter.transform(texts))

    def tfidf(self, counts: csr_array) -> csr_array:
        """With logarithmic counts, and rows of length 1."""
        weights = counts.copy()
        weights.data = (1 + np.log(weights.data)) * self.rarity[weights.indices]
        return normalize(weights, copy=False) if counts.shape[0] else weights


def has_words(counts: csr_array) -> np.ndarray:
    return np.diff(counts.indptr) > 0
