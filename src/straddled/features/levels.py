"""Cells as the levels of a category: the one way, for files, frames and served requests."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# What pandas reads as a blank, so that a file and its frame agree. "none", "Na" and "-" can be levels.
BLANKS = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"])
DECIMAL = re.compile(r"([+-]?)0*(\d+)(?:\.(\d*?)0*)?")
LONGEST = 200  # characters; a level is known by this many
MOST_COUNTED = 200_000  # distinct texts of one column
UNCOUNTED = "\0"  # stands for any text beyond those


def level_key(text: str) -> str:
    """What is the same for all the ways to write one level: 007 is 7 in a frame, and 7.0 once a cell is blank.

    >>> level_key("007"), level_key("7.0"), level_key("TRUE"), level_key("A7")
    ('7', '7', 'true', 'A7')
    """
    text = unicodedata.normalize("NFKC", text)  # an accent may be a character of its own, or part of its letter
    if text.lower() in ("true", "false"):
        return text.lower()
    number = DECIMAL.fullmatch(text)
    if not number:
        return text
    sign, whole, fraction = number.groups()
    return sign.strip("+") + whole + (f".{fraction}" if fraction else "")


def code_keys(missing: Iterable[object]) -> set[str]:
    """The keys of the user's codes for a blank."""
    return {level_key(str(code)).lower() for code in missing}


def is_blank_key(key: str, codes: set[str]) -> bool:
    return key in BLANKS or key.lower() in codes


def distinct_texts(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct texts, and those texts. The last is the empty one."""
    try:
        places, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and the like, which cannot be hashed
        places, values = pd.factorize(cells.astype(object).map(str, na_action="ignore"))
    texts = [str(value).strip()[:LONGEST] for value in values.tolist()]
    return np.where(places < 0, len(texts), places), [*texts, ""]


@dataclass
class LevelCounter:
    """The distinct texts of one column, gathered block by block in bounded memory."""

    places: dict[str, int] = field(default_factory=lambda: {UNCOUNTED: 0})
    counts: np.ndarray = field(default_factory=lambda: np.zeros(1, int))

    def add(self, cells: pd.Series) -> np.ndarray:
        """Count the cells, and return the codes from which `cells` gives them back."""
        places, texts = distinct_texts(cells)
        for text in texts:
            if len(self.places) < MOST_COUNTED:
                self.places.setdefault(text, len(self.places))
        codes = np.array([self.places.get(text, 0) for text in texts], np.int32)[places]
        earlier = self.counts
        self.counts = np.bincount(codes, minlength=len(self.places))
        self.counts[: len(earlier)] += earlier
        return codes

    def cells(self, codes: np.ndarray) -> pd.Series:
        return pd.Series(np.array(list(self.places), object)[codes], dtype=object)

    def levels(self, codes: set[str]) -> Counter[str]:
        """How many rows have each level, under its first spelling. `codes` stand for a blank."""
        spellings: dict[str, str] = {}
        levels: Counter[str] = Counter()
        for text, count in zip(self.places, self.counts.tolist(), strict=True):
            key = level_key(text)
            if count and not is_blank_key(key, codes):
                levels[spellings.setdefault(key, text)] += count
        return levels
