"""One copy of a large split's scaled rows for all the workers of a machine."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import joblib
from filelock import FileLock

from ..io.files import drafted
from .dataset import Dataset
from .splits import Split

SHARED_FROM = 8_000_000  # values


def is_large(data: Dataset) -> bool:
    return data.rows.size >= SHARED_FROM


class SharedSplits:
    """The first worker that wants a split writes it to a file, and all map that. Each holds only its latest."""

    folder: Path | None = None  # set in a local worker
    held: tuple[Path, Split] | None = None

    def get(self, data: Dataset, key: tuple, make: Callable[[], Split]) -> Split:
        if not (self.folder and is_large(data)):
            return make()
        path = self.folder / "-".join(map(str, ("split", *key)))
        if self.held and self.held[0] == path:
            return self.held[1]
        if self.held:  # others' mappings outlive the name
            last = self.held[0]
            self.held = None
            with FileLock(f"{last}.lock"), suppress(OSError):
                last.unlink()
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with drafted(path) as draft:
                    joblib.dump(make(), draft)
            self.held = path, joblib.load(path, mmap_mode="r")
        return self.held[1]


SPLITS = SharedSplits()
