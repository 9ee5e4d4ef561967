"""Where the named data sets' files are kept, and how they get there."""

import hashlib
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.errors import StraddledError


def folder_of(name: str) -> Path:
    root = os.environ.get("STRADDLED_DATA") or _pooch().os_cache("straddled")
    return Path(root).expanduser().absolute() / name


def _pooch() -> Any:
    """Imported only when needed, so that training from files in place takes no more than NumPy's stack."""
    return import_module("pooch")


def fetch(url: str, path: Path, sha256: str | None) -> Path:
    """The file at `path`, downloaded first if it is absent or fails its checksum."""
    if path.exists() and sha256 in (None, hashlib.sha256(path.read_bytes()).hexdigest()):
        return path
    known_hash = f"sha256:{sha256}" if sha256 else None
    try:
        _pooch().retrieve(url, known_hash, fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        state = "fails its checksum" if path.exists() else "is missing"
        cause = "the download failed its checksum" if isinstance(error, ValueError) else "could not be downloaded"
        raise StraddledError(
            f"{path.name} {state} and {cause}. Get {url} and save it as {path}, "
            f"or set STRADDLED_DATA to the folder that holds {path.parent.name}/."
        ) from error
    return path
