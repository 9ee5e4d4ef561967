"""Precision and recall: a document that is found counts if it has the query's label."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..data.splits import VALIDATION_SHARE
from ..io.documents import Documents
from .fitting import FIT_DOCUMENTS, WORDS, fit_hasher
from .hamming import Hamming
from .index import SHORTLIST
from .linear import COMPARED_CELLS
from .settings import HashingConfig
from .words import Vocabulary

DEPTHS = (100, 1, 10, 1000)
MOST_QUERIES = 10_000


def evaluate(
    documents: Documents, queries: Documents | None, methods: Sequence[HashingConfig]
) -> Iterator[dict[str, Any]]:
    """A row for each method, and for TF-IDF. With no queries, a random fifth of the documents become them."""
    # Shuffled, so that taking the earliest of equally near documents is taking one at random.
    order = (rng := stream(methods[0].seed, "split")).permutation(len(documents.texts))
    if queries is None:
        held, order = np.split(order, [max(round(VALIDATION_SHARE * len(order)), 1)])
        queries = documents.take(held)
    documents = documents.take(order)
    wanted = np.flatnonzero(pd.Series(queries.labels).isin(set(documents.labels) - {""}))
    if not len(wanted):
        raise StraddledError("No query has a label that any document has. Check --label, and its spelling in both.")
    queries = queries.take(sample(wanted, MOST_QUERIES, rng))
    theirs, own = np.split(pd.factorize(np.array(documents.labels + queries.labels, object))[0], [len(order)])
    depth = min(max(*DEPTHS, SHORTLIST), len(order))

    def row(method: str, bits: int | None, found: np.ndarray, seconds: float) -> dict[str, Any]:
        hits = (theirs[found] == own[:, None]).cumsum(axis=1)
        figures: dict[str, float] = {}
        for count in DEPTHS:
            last = min(count, depth)
            figures[f"precision_at_{count}"] = hits[:, last - 1].mean() / last
            figures[f"recall_at_{count}"] = (hits[:, last - 1] / np.bincount(theirs)[own]).mean()
        return {"method": method, "bits": bits, **figures, "queries": len(own), "fit_seconds": seconds}

    began = time.perf_counter()
    vocabulary, _ = Vocabulary.fit(documents.texts[:FIT_DOCUMENTS], WORDS["default"])
    across = vocabulary.tfidf(vocabulary.counts(documents.texts)).T.tocsr()
    asked = vocabulary.tfidf(vocabulary.counts(queries.texts))
    counting, step = time.perf_counter() - began, max(COMPARED_CELLS // len(order), 1)

    def by_cosine(shortlists: np.ndarray | None) -> np.ndarray:
        found = []
        for at in (slice(start, start + step) for start in range(0, len(own), step)):
            far = -(asked[at] @ across).toarray()
            near = np.argpartition(far, depth - 1, axis=1)[:, :depth] if shortlists is None else shortlists[at]
            found.append(np.take_along_axis(near, np.take_along_axis(far, near, 1).argsort(kind="stable"), 1))
        return np.concatenate(found)

    for settings in methods:
        began = time.perf_counter()
        hasher, counts = fit_hasher(documents.texts, settings)
        search, seconds = Hamming(hasher.codes(counts), settings.bits), time.perf_counter() - began
        found = search.nearest(hasher.codes(hasher.vocabulary.counts(queries.texts)), depth)[1]
        yield row(settings.method, settings.bits, found, seconds)
        if settings.method == "default":
            yield row("default_reranked", settings.bits, by_cosine(found), seconds)
    yield row("tfidf", None, by_cosine(None), counting)
