"""A hasher with the documents that it searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from ..core.errors import StraddledError
from ..core.options import Option
from ..core.spelling import spelled
from .hamming import Hamming
from .hasher import Hasher
from .texts import listed, new_ids
from .words import has_words

SHORTLIST = 1000  # the nearest codes, among which TF-IDF chooses
PREVIEW = 80  # characters
TOP = Option("top", int, 10, at_least=1)
RADIUS = Option("radius", int, None, at_least=0, none="none")


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    """Documents by their binary codes. One with no known word has no code, and is left out.

    Attributes:
        ids: The names of the documents that it holds.
        codes: Their codes, a row of bytes for each, with the first bit lowest.
    """

    hasher: Hasher
    codes: np.ndarray
    ids: list[str]
    given: int  # documents so far, those left out included
    # What each document says. The copy that goes to MLflow has neither.
    previews: list[str] | None = None
    counts: csr_array | None = None

    @classmethod
    def empty(cls, hasher: Hasher) -> "Index":
        """An index that has the hasher's words, and no document yet."""
        counts = csr_array((0, len(hasher.vocabulary.words)), dtype=np.float32)
        return cls(hasher, hasher.codes(counts), [], 0, [], counts)

    def add(self, texts: Sequence[str], ids: Sequence[str] | None = None, counts: csr_array | None = None) -> "Index":
        """Index more documents, without any training. No new word is learnt.

        Args:
            texts: The documents, as a list or one column.
            ids: A new name for each. By default the numbering goes on.
            counts: Their counts of the vocabulary's words, if those are at hand.

        Returns:
            A new index with these too. This one stays as it is.

        Example:
            >>> import straddled
            >>> straddled.build_index(["oar and sail", "rye flour"], bits=8).add(["a torn sail"]).ids
            ['1', '2', '3']
        """
        texts = listed(texts)
        names = new_ids(ids, len(texts), self.ids, self.given)
        if counts is None:
            counts = self.hasher.vocabulary.counts(texts)
        kept = np.flatnonzero(has_words(counts)).tolist()
        counts = counts[kept]
        return Index(
            hasher=self.hasher,
            codes=np.concatenate([self.codes, self.hasher.codes(counts)]),
            ids=self.ids + [names[place] for place in kept],
            given=self.given + len(texts),
            previews=None if self.previews is None else self.previews + [_preview(texts[place]) for place in kept],
            counts=None if self.counts is None else vstack([self.counts, counts], format="csr"),
        )

    @property
    def without_contents(self) -> "Index":
        return replace(self, previews=None, counts=None)

    @cached_property
    def hamming(self) -> Hamming:
        return Hamming(self.codes, self.hasher.bits)

    def search(self, text: str, top: int = 10, radius: int | None = None, rerank: bool = False) -> pd.DataFrame:
        """Find the documents that are most like a text.

        Args:
            text: The query, which must have a word that the index knows.
            top: The most documents to give.
            radius: The most bits in which a document's code may differ from the query's. None is any number.
            rerank: Whether to order the 1,000 nearest codes, or those within `radius`, by the cosine of their TF-IDF.

        Returns:
            A row for each document, the nearest first: its `id`, its `distance` in bits, with `rerank` its
            `similarity`, and, unless the index came from MLflow, a `preview`.

        Example:
            >>> import straddled
            >>> index = straddled.build_index(["oar and sail", "sail and mast", "rye flour"], bits=8)
            >>> index.search("mast", top=1, rerank=True).preview[0]
            'sail and mast'
        """
        if not isinstance(text, str):
            raise StraddledError(f"The query must be one text, got {type(text).__name__}.")
        TOP.check(top)
        RADIUS.check(radius)
        query = self.hasher.vocabulary.counts([text])
        if not has_words(query)[0]:
            raise StraddledError("The query has no word that the model knows. Use words that the documents use.")
        [code] = self.hasher.codes(query)
        if radius is None:
            count = max(top, SHORTLIST) if rerank else top
            [distances], [places] = self.hamming.nearest(code[None], int(count))
        else:
            distances, places = self.hamming.within(code, int(radius))
        found = pd.DataFrame({"distance": distances}, index=places)
        if rerank:
            found["similarity"] = self._similarities(query, places)
            found = found.sort_values("similarity", ascending=False, kind="stable")
        found = found[:top]
        found.insert(0, "id", pd.array([self.ids[place] for place in found.index], "str"))
        if self.previews is not None:
            found["preview"] = pd.array([self.previews[place] for place in found.index], "str")
        return found.reset_index(drop=True)

    def _similarities(self, query: csr_array, places: np.ndarray) -> np.ndarray:
        if self.counts is None:
            raise StraddledError(
                f"A logged model holds no words to re-rank by. Search the folder that {spelled('out')} wrote."
            )
        tfidf = self.hasher.vocabulary.tfidf
        return tfidf(self.counts[places]) @ tfidf(query).toarray()[0]

    def __repr__(self) -> str:
        words = len(self.hasher.vocabulary.words)
        return f"<Index of {len(self.ids):,} documents: {self.hasher.bits} bits, {words:,} words>"


def _preview(text: str) -> str:
    opening = text.lstrip()[: 4 * PREVIEW]  # so that a long text is not split whole
    return " ".join(opening.split())[:PREVIEW]
