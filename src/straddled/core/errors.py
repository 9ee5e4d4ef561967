"""The one exception that users are meant to read."""

import difflib
import zipfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

DAMAGE = (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile)  # from a file missing or cut short
# For each extra, the module that shows it to be there, and the packages to install.
EXTRAS = {
    "torch": ("torch", "torch"),
    "keras": ("keras", "keras tensorflow"),
    "onnx": ("onnx", "onnx"),
    "dask": ("distributed", "distributed"),
    "hashing": ("faiss", "faiss-cpu"),
}


class StraddledError(ValueError):
    """Bad input. The message gives the rule, the value received and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> StraddledError:
    """The error for a name that is not among `known`, with the nearest ones."""
    choices = list(known)
    nearest = difflib.get_close_matches(name, choices, n=3)
    if nearest:
        return StraddledError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(nearest)}?")
    return StraddledError(f"Unknown {kind} {name!r}. Choose from: {listing(choices, 20) or '(there are none)'}.")


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    if len(texts) <= most:
        return ", ".join(texts)
    return f"{', '.join(texts[:most])} and {len(texts) - most:,} more"


def differences(before: Mapping[str, object], now: Mapping[str, object], ignored: Container[str] = ()) -> str:
    """The settings that have changed, in words."""
    changed = [key for key in {**now, **before} if key not in ignored and before.get(key) != now.get(key)]
    return "; ".join(f"{key} was {before.get(key, 'off')} and is now {now.get(key, 'off')}" for key in changed)


@contextmanager
def damage_named(folder: Path, kind: str, writer: str) -> Iterator[None]:
    """While reading something that we saved."""
    try:
        yield
    except StraddledError:
        raise
    except DAMAGE as error:
        raise StraddledError(
            f"{folder} holds no whole {kind} ({error}). Give the model/ folder that {writer} wrote, "
            "copy it again, or give models:/NAME@champion."
        ) from error


def check_format(kind: str, stamp: int, latest: int) -> None:
    if stamp > latest:
        raise StraddledError(
            f"This {kind} has format {stamp}, and this release reads up to {latest}. Upgrade straddled."
        )


def require_extra(extra: str) -> None:
    """Refuse, with what to install, when the package of an optional extra is absent."""
    module, packages = EXTRAS[extra]
    if find_spec(module) is None:
        raise StraddledError(f"This needs the {extra} extra. To install it, run: pip install {packages}")
