"""One seed gives an independent random stream for each purpose."""

import zlib

import numpy as np

from .errors import StraddledError


def stream(seed: int | None, purpose: str, run: int = 0) -> np.random.Generator:
    """The generator for one purpose in one run. Drawing from it never shifts another stream."""
    if seed is not None and seed < 0:
        raise StraddledError(f"seed must be at least 0, got {seed}.")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), run)))


def sample(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` of the rows, chosen at random and kept in order."""
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]
