"""Exact search by the cosine of TF-IDF, whose rows have length 1."""

import numpy as np
from scipy.sparse import csr_array

COMPARED_CELLS = 10_000_000  # cosines held at a time


def most_similar(
    queries: csr_array, documents: csr_array, count: int, among: np.ndarray | None = None, skip_own: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The cosines and places of each query's `count` most similar documents, the most similar first.

    `among` has a row of `count` places for each query, which are then only put in order; equals keep theirs.
    With `skip_own` the queries are the documents, and each has a cosine of 0 with itself.
    """
    transposed = documents.T.tocsr()
    step = max(COMPARED_CELLS // documents.shape[0], 1)
    found_cosines = []
    found_places = []
    for first in range(0, queries.shape[0], step):
        block = slice(first, first + step)
        cosines = (queries[block] @ transposed).toarray()
        if skip_own:
            np.fill_diagonal(cosines[:, first:], 0)
        places = np.argpartition(cosines, -count, axis=1)[:, -count:] if among is None else among[block]
        cosines = np.take_along_axis(cosines, places, axis=1)
        order = np.argsort(-cosines, axis=1, kind="stable")
        found_cosines.append(np.take_along_axis(cosines, order, axis=1))
        found_places.append(np.take_along_axis(places, order, axis=1))
    return np.concatenate(found_cosines), np.concatenate(found_places)
