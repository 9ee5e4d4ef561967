"""Creating what neither a race, a kill nor a full disk can leave half made."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SQLITE = "sqlite:///"


def create_once(path: Path, build: Callable[[Path], object]) -> None:
    """Unless the file exists, build it aside and link it into place."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".creating-", ignore_cleanup_errors=True) as folder:
        build(draft := Path(folder, path.name))
        # If another process won the race, its file stands. With no hard links, the file is made on first use.
        with suppress(OSError):
            os.link(draft, path)


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A place at which to write a file or folder, which moves to `path` only if all goes well."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        yield (draft := Path(folder, path.name))
        draft.replace(path)
