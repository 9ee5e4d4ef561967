"""Finding a model's columns among a table's."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import StraddledError, listing


class FileFormat(NamedTuple):
    """How the training file was written, which later files are taken to share."""

    missing: tuple[float, ...] = ()  # numbers that stand for a blank
    decimal: str = "auto"  # the mark that the user gave, if any
    width: int = 0  # how many columns it had, if they were only numbered


PLAIN_FORMAT = FileFormat()


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def match_columns(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """For each wanted name the same one, or else the one that differs only in letter case and spacing."""
    exact, loose = set(names), dict[str, str | None]()
    for name in exact.difference(wanted):
        loose[_plain(name)] = None if _plain(name) in loose else name
    return [name if name in exact else loose.get(_plain(name)) for name in wanted]


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    return match_columns([wanted], names)[0]


def require_columns(wanted: Sequence[str], names: Sequence[str], source: str = "The input") -> list[str]:
    found = match_columns(wanted, names)
    if lacking := [repr(name) for name, match in zip(wanted, found, strict=True) if match is None]:
        raise StraddledError(
            f"{source} lacks {listing(lacking)}, which the model is trained on; it has {listing(names)}. "
            "Add or rename the column. Its cells may be blank."
        )
    return list(map(str, found))


def numbered(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return tuple(map(str, range(count)))
