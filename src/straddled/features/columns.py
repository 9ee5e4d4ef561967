"""The names of columns, and finding a model's among a table's."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import StraddledError, listing

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = "unnamed_"
BLANK_LEVEL = re.compile(r"|Unnamed: \d+_level_\d+")  # the second is what pandas reads a blank as


class FileFormat(NamedTuple):
    """How the training table was written, which later tables are taken to share."""

    missing: tuple[float | str, ...] = ()  # numbers and words that stand for a blank
    decimal: str = "auto"  # the mark that the user gave, if any
    width: int = 0  # how many columns it had, if they were only numbered

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        return tuple(code for code in self.missing if not isinstance(code, str))


PLAIN_FORMAT = FileFormat()


def _plain(name: str) -> str:
    return " ".join(name.casefold().lstrip("#%").split())


def match_columns(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """For each wanted name the same one, or else the only one that differs just in case, spacing or a leading #."""
    exact = set(names)
    loose: dict[str, str | None] = {}
    for name in exact.difference(wanted):
        is_ambiguous = _plain(name) in loose
        loose[_plain(name)] = None if is_ambiguous else name
    return [name if name in exact else loose.get(_plain(name)) for name in wanted]


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    return match_columns([wanted], names)[0]


def require_columns(wanted: Sequence[str], names: Sequence[str], source: str) -> list[str]:
    found = match_columns(wanted, names)
    lacking = [repr(name) for name, match in zip(wanted, found, strict=True) if match is None]
    if lacking:
        raise StraddledError(
            f"{source} lacks {listing(lacking)}, which the model is trained on; it has {listing(names)}. "
            "Add or rename the column. Its cells may be blank."
        )
    return [name for name in found if name is not None]


def numbered(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return tuple(map(str, range(count)))


def numbered_width(names: Sequence[str]) -> int:
    """How many columns a table has if they have no names, and otherwise 0. The label of an .npz does not count."""
    if names and names[-1] == "y":
        names = names[:-1]
    return len(names) if tuple(names) == numbered(len(names)) else 0


def distinct(names: Sequence[str]) -> list[str]:
    """The names with blanks filled in and repeats numbered."""
    seen: dict[str, None] = {}
    for position, given in enumerate(names):
        base = given or f"{UNNAMED}{position}"
        name = base
        copies = 0
        while name in seen:
            copies += 1
            name = f"{base}.{copies}"
        seen[name] = None
    return list(seen)


def joined_name(levels: Iterable[object]) -> str:
    """One name from the rows of a header, or the levels of a MultiIndex."""
    texts = (str(level).strip() for level in levels)
    return "_".join(text for text in texts if not BLANK_LEVEL.fullmatch(text))


def with_text_names(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame with the names that its columns would have if it were read from a file."""
    names = [joined_name(name if isinstance(name, tuple) else [name]) for name in frame.columns]
    return frame.set_axis(distinct(names), axis="columns")
