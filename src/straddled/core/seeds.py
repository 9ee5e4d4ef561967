"""One seed gives an independent random stream for each purpose."""

import zlib

import numpy as np

from .errors import StraddledError
from .spelling import spelled


def stream(seed: int | None, purpose: str, run: int = 0) -> np.random.Generator:
    """The generator for one purpose in one run. Drawing from it never shifts another stream."""
    if seed is not None and seed < 0:
        raise StraddledError(f"{spelled('seed')} must be at least 0, got {seed}.")
    key = zlib.crc32(purpose.encode()), run
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def sample(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` of the rows, chosen at random and kept in order."""
    if len(rows) <= most:
        return rows
    chosen = rng.choice(len(rows), most, replace=False)
    return rows[np.sort(chosen)]
