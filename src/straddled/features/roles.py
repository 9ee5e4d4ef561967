"""The types of column, and how each becomes features and comes back.

To add a type, write its class and name it in `ROLES`. If it needs more of a column than its numbers and its levels,
have `Profile` gather that.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from .levels import code_keys, distinct_texts, is_blank_key, level_key
from .numbers import NumberReader
from .profile import Profile

MOST_NAMED = 64  # levels with a feature of their own
MOST_STORED = 20_000  # levels
TRUTHS = dict.fromkeys(["true", "1", "yes", "y", "t", "on"], 1.0) | dict.fromkeys(
    ["false", "0", "no", "n", "f", "off"], 0.0
)
NEITHER = 5.0  # a boolean's feature for any other text, so that it is odd


class Role(Protocol):
    """A frozen dataclass. Its fields are what it has learned, and are stored with the model as JSON."""

    kind: ClassVar[str]  # its name in a stored model

    @classmethod
    def fit(cls, profile: Profile, keep: bool) -> Self | None:
        """The role, if the column is of this type. With `keep`, the user wants it used whatever it looks like."""

    @property
    def width(self) -> int:
        """How many features the column becomes."""

    def encode(self, cells: pd.Series, reader: NumberReader) -> list[np.ndarray]:
        """Each of its features, unscaled, with NaN for a blank."""

    def decode(self, features: np.ndarray) -> Any:
        """The cells that unscaled features, rows by `width`, stand for, as an array of NumPy's or of pandas'."""


@dataclass(frozen=True)
class Number:
    """A measurement, which is its own feature."""

    kind: ClassVar[str] = "number"
    width: ClassVar[int] = 1

    @classmethod
    def fit(cls, profile: Profile, keep: bool) -> Self | None:
        return cls() if profile.is_numeric and (keep or not profile.marker) else None

    def encode(self, cells: pd.Series, reader: NumberReader) -> list[np.ndarray]:
        return [reader.read(cells)]

    def decode(self, features: np.ndarray) -> np.ndarray:
        return features[:, 0]


@dataclass(frozen=True)
class Boolean:
    """True and false, as 1 and 0."""

    kind: ClassVar[str] = "boolean"
    width: ClassVar[int] = 1

    @classmethod
    def fit(cls, profile: Profile, keep: bool) -> Self | None:
        if profile.is_numeric or not profile.levels:
            return None
        return cls() if all(level.lower() in ("true", "false") for level in profile.levels) else None

    def encode(self, cells: pd.Series, reader: NumberReader) -> list[np.ndarray]:
        places, texts = distinct_texts(cells)
        codes = code_keys(reader.missing)
        keys = map(level_key, texts)
        values = [TRUTHS.get(key.lower(), np.nan if is_blank_key(key, codes) else NEITHER) for key in keys]
        return [np.array(values, np.float32)[places]]

    def decode(self, features: np.ndarray) -> pd.arrays.BooleanArray:
        return pd.arrays.BooleanArray(features[:, 0] > 0.5, mask=np.isnan(features[:, 0]))


@dataclass(frozen=True)
class Category:
    """A feature for each named level, which is 1 in its rows and otherwise 0.

    Any minor levels share the next feature. The last is that of the pool: levels too rare to store, or never seen.
    """

    kind: ClassVar[str] = "category"
    named: list[str]
    minor: list[str]

    @classmethod
    def fit(cls, profile: Profile, keep: bool) -> Self | None:
        if profile.is_numeric or not profile.common_levels or (profile.marker and not keep):
            return None
        levels = profile.common_levels
        return cls(sorted(levels[:MOST_NAMED]), sorted(levels[MOST_NAMED:MOST_STORED]))

    @property
    def feature_names(self) -> list[str]:
        shared = ["(minor)"] if self.minor else []
        return [*self.named, *shared, "(rare)"]

    @property
    def width(self) -> int:
        return len(self.feature_names)

    @cached_property
    def _features(self) -> dict[str, int]:
        """The feature of each stored level, by its key."""
        named = {level_key(level): place for place, level in enumerate(self.named)}
        return named | dict.fromkeys(map(level_key, self.minor), len(self.named))

    def encode(self, cells: pd.Series, reader: NumberReader) -> list[np.ndarray]:
        places, texts = distinct_texts(cells)
        codes = code_keys(reader.missing)
        pool = self.width - 1
        blank = self.width
        keys = map(level_key, texts)
        features = [blank if is_blank_key(key, codes) else self._features.get(key, pool) for key in keys]
        patterns = np.eye(self.width, self.width + 1, dtype=np.float32)
        patterns[:, blank] = np.nan
        return list(patterns.take(np.array(features)[places], axis=1))

    def decode(self, features: np.ndarray) -> np.ndarray:
        likeliest = features[:, : len(self.named)].argmax(axis=1)
        levels = np.array(self.named, object)[likeliest]
        levels[np.isnan(features[:, 0])] = None
        return levels


NUMBER = Number()
ROLES: list[type[Role]] = [Number, Boolean, Category]  # a column takes the first that fits


def choose_role(profile: Profile, keep: bool) -> Role | None:
    """None for a column that is no feature."""
    candidates = (role.fit(profile, keep) for role in ROLES)
    return next(filter(None, candidates), None)


def takes_texts(role: Role) -> bool:
    return isinstance(role, Boolean | Category)


def feature_names(column: str, role: Role) -> list[str]:
    """A column that is one feature gives it its own name."""
    if isinstance(role, Category):
        return [f"{column}={level}" for level in role.feature_names]
    if role.width == 1:
        return [column]
    return [f"{column}[{place}]" for place in range(role.width)]


def stored_role(kind: str, learned: dict[str, Any]) -> Role:
    classes = {role.kind: role for role in ROLES}
    return classes[kind](**learned)
