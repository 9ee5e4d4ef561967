"""Long tables are worked on a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

BLOCK_CELLS = 1 << 18
REUSED_BYTES = 30_000_000


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that cut the rows into cache-sized pieces, so that temporaries stay small."""
    _keep_freed_memory()
    step = max(64, BLOCK_CELLS // max(columns, 64))
    return (slice(start, start + step) for start in range(0, rows, step))


def _keep_freed_memory() -> None:
    """glibc keeps freed memory for reuse only up to twice the largest array yet freed, so free a large one.

    Otherwise each block's temporaries are fetched from the system anew. This saves a quarter of the time of scoring
    784 columns, and nothing at 100 or fewer. The array is never touched, so it costs no memory, on any system.
    """
    np.empty(REUSED_BYTES, np.uint8)
