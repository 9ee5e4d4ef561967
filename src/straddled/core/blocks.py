"""Long tables are worked on a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

BLOCK_CELLS = 1 << 18
REUSED_BYTES = 30_000_000


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that cut the rows into cache-sized pieces, so that temporaries stay small."""
    # glibc keeps freed memory for reuse only up to twice the largest array yet freed. Without this one, which is never
    # touched, every block's temporaries would be fetched from the system anew: nearly half of the time of scoring.
    np.empty(REUSED_BYTES, np.uint8)
    step = max(64, BLOCK_CELLS // max(columns, 64))
    return (slice(start, start + step) for start in range(0, rows, step))
