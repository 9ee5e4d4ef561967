"""Precision and recall: a document that is found counts if it has the query's label."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..core.spelling import spelled
from ..data.splits import VALIDATION_SHARE
from ..io.documents import Documents
from .config import HashingConfig
from .cosine import most_similar
from .fitting import FIT_DOCUMENTS, WORDS, fit_hasher
from .hamming import Hamming
from .index import SHORTLIST
from .words import Vocabulary

DEPTHS = (100, 1, 10, 1000)  # in the order of the table's columns
MOST_QUERIES = 10_000


def evaluate(
    documents: Documents, queries: Documents | None, configs: Sequence[HashingConfig]
) -> Iterator[dict[str, Any]]:
    """A row for each config, and for TF-IDF. With no queries, a random fifth of the documents become them."""
    documents, queries = _split(documents, queries, stream(configs[0].seed, "split"))
    depth = min(max(*DEPTHS, SHORTLIST), len(documents.texts))

    def row(method: str, bits: int | None, found: np.ndarray, seconds: float) -> dict[str, Any]:
        figures = _precision_and_recall(found, documents.labels, queries.labels)
        return {"method": method, "bits": bits, **figures, "queries": len(found), "fit_seconds": seconds}

    began = time.perf_counter()
    vocabulary, _ = Vocabulary.fit(documents.texts[:FIT_DOCUMENTS], WORDS["default"])
    document_tfidf = vocabulary.tfidf(vocabulary.counts(documents.texts))
    query_tfidf = vocabulary.tfidf(vocabulary.counts(queries.texts))
    tfidf_seconds = time.perf_counter() - began

    for config in configs:
        began = time.perf_counter()
        hasher, counts = fit_hasher(documents.texts, config)
        hamming = Hamming(hasher.codes(counts), config.bits)
        seconds = time.perf_counter() - began
        query_codes = hasher.codes(hasher.vocabulary.counts(queries.texts))
        _, found = hamming.nearest(query_codes, depth)
        yield row(config.method, config.bits, found, seconds)
        if config.method == "default":
            _, reranked = most_similar(query_tfidf, document_tfidf, depth, among=found)
            yield row("default_reranked", config.bits, reranked, seconds)
    _, found = most_similar(query_tfidf, document_tfidf, depth)
    yield row("tfidf", None, found, tfidf_seconds)


def _split(documents: Documents, queries: Documents | None, rng: np.random.Generator) -> tuple[Documents, Documents]:
    """The documents to search, and the queries whose label one of them has."""
    # Shuffled, so that taking the earliest of equally near documents is taking one at random.
    order = rng.permutation(len(documents.texts))
    if queries is None:
        held_out = max(round(VALIDATION_SHARE * len(order)), 1)
        queries = documents.take(order[:held_out])
        order = order[held_out:]
    documents = documents.take(order)
    known_labels = set(documents.labels) - {""}
    answerable = np.flatnonzero([label in known_labels for label in queries.labels])
    if not len(answerable):
        raise StraddledError(
            f"No query has a label that any document has. Check {spelled('label')}, and its spelling in both."
        )
    return documents, queries.take(sample(answerable, MOST_QUERIES, rng))


def _precision_and_recall(found: np.ndarray, labels: list[str], query_labels: list[str]) -> dict[str, float]:
    """`found` has the places of each query's documents, the nearest first."""
    classes, names = pd.factorize(np.array(labels, object))
    query_classes = pd.Index(names).get_indexer(query_labels)
    relevant = np.bincount(classes)[query_classes]
    is_hit = classes[found] == query_classes[:, None]
    figures = {}
    for depth in DEPTHS:
        taken = is_hit[:, :depth]
        figures[f"precision_at_{depth}"] = taken.mean()
        figures[f"recall_at_{depth}"] = (taken.sum(axis=1) / relevant).mean()
    return figures
