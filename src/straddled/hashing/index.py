"""A hasher with the documents that it searches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from ..core.errors import StraddledError, listing
from .hamming import Hamming
from .hasher import Hasher
from .words import has_words

SHORTLIST = 1000  # the nearest codes, among which TF-IDF chooses
PREVIEW = 80  # characters


@dataclass(frozen=True, eq=False)
class Index:
    """A document with no known word has no code, and is left out."""

    hasher: Hasher
    codes: np.ndarray
    ids: list[str]
    given: int  # documents so far, those left out included
    # What the documents say. The copy that goes to MLflow has neither.
    previews: list[str] | None = None
    counts: csr_array | None = None

    @classmethod
    def empty(cls, hasher: Hasher) -> "Index":
        counts = csr_array((0, len(hasher.vocabulary.words)), dtype=np.float32)
        return cls(hasher, hasher.codes(counts), [], 0, [], counts)

    def add(self, texts: Sequence[str], ids: Sequence[str] | None = None, counts: csr_array | None = None) -> "Index":
        """A new index with these too, without any training. With no ids they are numbered on, from 1 in a new index."""
        texts = listed(texts)
        names = list(map(str, range(self.given + 1, self.given + len(texts) + 1) if ids is None else ids))
        if len(names) != len(texts):
            raise StraddledError(f"There are {len(texts):,} texts and {len(names):,} ids. Give one id for each.")
        if taken := [name for name, uses in Counter([*self.ids, *names]).items() if uses > 1]:
            raise StraddledError(f"Each document needs an id of its own, but these repeat: {listing(taken)}.")
        counts = self.hasher.vocabulary.counts(texts) if counts is None else counts
        kept = np.flatnonzero(has_words(counts)).tolist()
        previews = [" ".join(texts[at].lstrip()[: 4 * PREVIEW].split())[:PREVIEW] for at in kept]
        return Index(
            self.hasher,
            np.concatenate([self.codes, self.hasher.codes(counts[kept])]),
            self.ids + [names[at] for at in kept],
            self.given + len(texts),
            None if self.previews is None else self.previews + previews,
            None if self.counts is None else vstack([self.counts, counts[kept]], format="csr"),
        )

    @property
    def without_contents(self) -> "Index":
        return replace(self, previews=None, counts=None)

    @cached_property
    def hamming(self) -> Hamming:
        return Hamming(self.codes, self.hasher.bits)

    def search(self, text: str, top: int = 10, radius: int | None = None, rerank: bool = False) -> pd.DataFrame:
        """The `top` documents most like the text, of those whose codes differ in at most `radius` bits."""
        if top < 1 or (radius or 0) < 0:
            raise StraddledError(f"top must be at least 1, and radius at least 0; got {top} and {radius}.")
        vocabulary = self.hasher.vocabulary
        if not has_words(query := vocabulary.counts([text]))[0]:
            raise StraddledError("The query has no word that the model knows. Use words that the documents use.")
        [code] = self.hasher.codes(query)
        if radius is None:
            [distances], [places] = self.hamming.nearest(code[None], max(top, SHORTLIST) if rerank else top)
        else:
            distances, places = self.hamming.within(code, radius)
        found = pd.DataFrame({"distance": distances}, places)
        if rerank:
            if self.counts is None:
                raise StraddledError("A logged model holds no words to re-rank by. Search the folder that --out wrote.")
            found["similarity"] = vocabulary.tfidf(self.counts[places]) @ vocabulary.tfidf(query).toarray()[0]
            found = found.sort_values("similarity", ascending=False, kind="stable")
        found = found[:top]
        found.insert(0, "id", pd.array([self.ids[at] for at in found.index], "str"))
        if self.previews is not None:
            found["preview"] = pd.array([self.previews[at] for at in found.index], "str")
        return found.reset_index(drop=True)


def listed(documents: Iterable[object]) -> list[str]:
    if isinstance(documents, str):
        raise StraddledError("Expected a list of texts, got one text. Put it in a list.")
    return [text if isinstance(text, str) else "" for text in documents]  # pandas has NaN for a blank
