"""Writing that neither a race, a kill nor a full disk can leave half done."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

SCRATCH_PREFIX = ".straddled-scratch-"
LOCK, CONTENTS = "lock", "contents"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder, in `parent` or else in the system's temporary folder, which goes when the block ends.

    It may hold the user's rows, and SIGKILL gives no chance to remove it. So its owner holds a lock on it, which the
    system frees at the owner's death, and each new scratch folder first clears away its abandoned neighbours.
    """
    parent = parent or Path(tempfile.gettempdir())
    _remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent)).absolute()
    try:
        with FileLock(folder / LOCK):
            (folder / CONTENTS).mkdir()  # only now, so that a folder that has contents has been locked
            yield folder / CONTENTS
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError):  # it is in use, which raises a TimeoutError, or it is another user's
            if not folder.is_symlink() and (folder / CONTENTS).is_dir():
                with FileLock(folder / LOCK, blocking=False):
                    shutil.rmtree(folder / CONTENTS)
                shutil.rmtree(folder)


def create_once(path: Path, build: Callable[[Path], object]) -> None:
    """Unless the file exists, build it aside and link it into place."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as folder:
        draft = folder / path.name
        build(draft)
        # If another process won the race, its file stands. With no hard links, the file is made on first use.
        with suppress(OSError):
            os.link(draft, path)


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A place at which to write a file or folder, which moves to `path` only if all goes well.

    As when a file is written in place, a link is written through, and the file keeps its permissions and its group.
    """
    target = path.resolve()
    with scratch_folder(target.parent) as folder:
        draft = folder / target.name
        yield draft
        if target.exists():
            _copy_access(target, draft)
        draft.replace(target)


def _copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(PermissionError, AttributeError):  # a group that we are not in, or Windows
        os.chown(target, -1, status.st_gid)
    shutil.copymode(source, target)
