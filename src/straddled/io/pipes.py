"""A pipe's lines as they arrive."""

import re
import time
from collections.abc import Iterator
from queue import Empty, Queue
from threading import Thread
from typing import IO

PIECE = 1 << 16  # bytes
MOST_WAITING = 64  # pieces
PAUSE = 0.2  # seconds; a writer that is silent for so long has sent all that it has
LONGEST_OPENING = 3.0  # seconds, for a writer that never pauses
LONGEST_ROW = 1 << 19  # bytes; a writer with longer lines is waited for
DATA_LINE = re.compile(rb'(?![#%!])(.*[\s,;|"])?[+-]?\.?\d')  # no comment, and a cell that begins like a number


class Pipe:
    """Read by a thread of its own, since no system lets us ask whether a read would wait."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.is_open = True
        self._pieces: Queue[bytes | OSError] = Queue(MOST_WAITING)
        self._rest = b""  # the beginning of a row
        # Unbuffered, or the thread would hold the buffer's lock when Python exits.
        Thread(target=self._read, args=[getattr(stream, "raw", stream)], daemon=True).start()

    def copy_opening(self, file: IO[bytes]) -> None:
        """All that it has, if it ends soon or is no plain text. Otherwise, its lines so far, with a row of data."""
        piece = self._next(None)
        deadline = time.monotonic() + LONGEST_OPENING
        latest = b""
        while self.is_open and b"\0" not in piece and len(self._rest) < LONGEST_ROW:
            rows = self._whole_rows(piece)
            file.write(rows)
            latest = (latest + rows)[-LONGEST_ROW:]
            if (not piece or time.monotonic() > deadline) and _ends_in_data(latest):
                return
            piece = self._next(PAUSE)
        file.write(self._rest + piece)
        while self.is_open:
            file.write(self._next(None))

    def __iter__(self) -> Iterator[bytes]:
        """The later rows: each time, all that have come."""
        while self.is_open:
            pieces = [self._next(None)]
            while self.is_open and len(pieces) < MOST_WAITING and not self._pieces.empty():
                pieces.append(self._next(None))
            rows = self._whole_rows(b"".join(pieces))
            if rows:
                yield rows

    def _whole_rows(self, piece: bytes) -> bytes:
        """Up to the last line's end that is outside quotation marks."""
        content = self._rest + piece
        end = content.rfind(b"\n") + 1
        if not self.is_open:
            return content
        if content.count(b'"', 0, end) % 2 and len(content) < LONGEST_ROW:
            end = 0
        self._rest = content[end:]
        return content[:end]

    def _next(self, timeout: float | None) -> bytes:
        """Empty at the end, or after the timeout."""
        try:
            piece = self._pieces.get(timeout=timeout)
        except Empty:
            return b""
        if isinstance(piece, OSError):
            raise piece
        self.is_open = bool(piece)
        return piece

    def _read(self, stream: IO[bytes]) -> None:
        try:
            while piece := stream.read(PIECE):
                self._pieces.put(piece)
            self._pieces.put(b"")
        except OSError as error:
            self._pieces.put(error)


def _ends_in_data(rows: bytes) -> bool:
    """Whether the last line has a number, and another line above it."""
    above, _, last = rows.rstrip().rpartition(b"\n")
    return bool(above and DATA_LINE.match(last))
