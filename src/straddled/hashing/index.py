"""A hasher with the documents that it searches."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar
from scipy.sparse import csr_array, vstack

from ..core.errors import StraddledError, listing
from ..core.options import Option
from .hamming import Hamming
from .hasher import Hasher
from .words import has_words

SHORTLIST = 1000  # the nearest codes, among which TF-IDF chooses
PREVIEW = 80  # characters
TOP, RADIUS = Option("top", int, 10, at_least=1), Option("radius", int, None, at_least=0, none="none")


@dataclass(frozen=True, eq=False)
class Index:
    """A document with no known word has no code, and is left out."""

    hasher: Hasher
    codes: np.ndarray
    ids: list[str]
    given: int  # documents so far, those left out included
    # What each document says. The copy that goes to MLflow has neither.
    previews: list[str] | None = None
    counts: csr_array | None = None

    @classmethod
    def empty(cls, hasher: Hasher) -> "Index":
        counts = csr_array((0, len(hasher.vocabulary.words)), dtype=np.float32)
        return cls(hasher, hasher.codes(counts), [], 0, [], counts)

    def add(self, texts: Sequence[str], ids: Sequence[str] | None = None, counts: csr_array | None = None) -> "Index":
        """A new index with these too, without any training. With no ids they are numbered on, from 1 in a new index."""
        texts = listed(texts)
        names = new_ids(ids, len(texts), self.ids, self.given)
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
        if not isinstance(text, str):
            raise StraddledError(f"The query must be one text, got {type(text).__name__}.")
        TOP.check(top)
        RADIUS.check(radius)
        vocabulary = self.hasher.vocabulary
        if not has_words(query := vocabulary.counts([text]))[0]:
            raise StraddledError("The query has no word that the model knows. Use words that the documents use.")
        [code] = self.hasher.codes(query)
        if radius is None:
            [distances], [places] = self.hamming.nearest(code[None], max(int(top), SHORTLIST if rerank else 1))
        else:
            distances, places = self.hamming.within(code, int(radius))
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
    if isinstance(documents, str | Mapping | pd.DataFrame):
        raise StraddledError(f"Expected a list or one column of texts, got a {type(documents).__name__}.")
    texts = ["" if is_scalar(text) and pd.isna(text) else text for text in documents]
    if odd := [text for text in texts if not isinstance(text, str)]:
        raise StraddledError(f"Each document must be a text or a blank, but one is {odd[0]!r:.40}. Convert it.")
    return cast(list[str], texts)


def new_ids(ids: Sequence[str] | None, count: int, taken: Sequence[str] = (), given: int = 0) -> list[str]:
    names = list(map(str, range(given + 1, given + count + 1) if ids is None else ids))
    if len(names) != count:
        raise StraddledError(f"There are {count:,} texts and {len(names):,} ids. Give one id for each.")
    if repeats := [name or "a blank" for name, uses in Counter([*taken, *names]).items() if uses > 1]:
        raise StraddledError(f"Each document needs an id of its own, but these repeat: {listing(repeats)}.")
    return names
