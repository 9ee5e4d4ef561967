"""The checks on texts and ids that come from Python."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from pandas.api.types import is_scalar

from ..core.errors import StraddledError, listing


def listed(documents: Iterable[object]) -> list[str]:
    """The documents as a list of texts, in which a blank is an empty one."""
    if isinstance(documents, str | Mapping | pd.DataFrame) or not isinstance(documents, Iterable):
        raise StraddledError(f"Expected a list or one column of texts, got a {type(documents).__name__}.")
    return [_text(document) for document in documents]


def _text(document: object) -> str:
    if isinstance(document, str):
        return document
    if is_scalar(document) and pd.isna(document):
        return ""
    raise StraddledError(f"Each document must be a text or a blank, but one is {document!r:.40}. Convert it.")


def new_ids(ids: Sequence[str] | None, count: int, taken: Sequence[str] = (), given: int = 0) -> list[str]:
    """The ids of `count` more documents: `ids`, or else the numbers that follow the `given` documents so far."""
    numbers = range(given + 1, given + count + 1)
    names = [str(name) for name in (numbers if ids is None else ids)]
    if len(names) != count:
        raise StraddledError(f"There are {count:,} texts and {len(names):,} ids. Give one id for each.")
    repeats = [name or "a blank" for name, uses in Counter([*taken, *names]).items() if uses > 1]
    if repeats:
        raise StraddledError(f"Each document needs an id of its own, but these repeat: {listing(repeats)}.")
    return names
