"""A column of labels, in memory that does not depend on the longest of them."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..features.numbers import NumberReader, is_boolean

MOST_PADDED_BYTES = 2**34  # hashing more padding than this would take minutes


class Labels(NamedTuple):
    values: np.ndarray | None = None  # numbers with NaN for blanks, or else `str` objects with "" for blanks
    width: int = 0  # the characters in the longest text, as it was written


def read_labels(cells: pd.Series, decimal: str) -> Labels:
    reader = NumberReader([cells], decimal=decimal)
    numbers = reader.read(cells)
    if not reader.tallies[str(cells.name)].strays and not is_boolean(cells):
        return Labels(numbers)
    is_arrow = isinstance(cells.dtype, pd.ArrowDtype)
    texts = cells.astype(pd.ArrowDtype(pa.string()) if is_arrow else "string")
    places, distinct = pd.factorize(texts.fillna(""))
    stripped = np.array([text.strip() for text in distinct], object)
    return Labels(stripped[places], max(len(text) for text in distinct))


def labels_digest(parts: list[Labels]) -> str:
    digest = hashlib.sha256()
    for labels in parts:
        for piece in _bytes_of(labels):
            digest.update(piece)
    return digest.hexdigest()[:16]


def _bytes_of(labels: Labels) -> Iterator[bytes]:
    """As NumPy lays out an array of fixed-width text, since stored runs and studies resume by that digest."""
    if labels.values is None:
        return
    if labels.values.dtype != object:
        yield labels.values.tobytes()
        return
    padded_size = 4 * labels.width
    if padded_size * len(labels.values) > MOST_PADDED_BYTES:
        yield from (f"{text}\0".encode() for text in labels.values)
    else:
        yield from (text.encode("utf-32-le").ljust(padded_size, b"\0") for text in labels.values)
