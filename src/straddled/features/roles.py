"""The types of column, and how each becomes features and comes back.

To add a type, write its class and name it in `ROLES`. If it needs more of a column than its numbers, have `Profile`
gather that.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from .numbers import NumberReader
from .profile import Profile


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

    def decode(self, features: np.ndarray) -> np.ndarray:
        """The cells that unscaled features, rows by `width`, stand for."""


@dataclass(frozen=True)
class Number:
    """A measurement, which is its own feature."""

    kind: ClassVar[str] = "number"
    width: ClassVar[int] = 1

    @classmethod
    def fit(cls, profile: Profile, keep: bool) -> Self | None:
        if profile.why_not_numeric():
            return None
        if not keep and profile.why_not_measured():
            return None
        return cls()

    def encode(self, cells: pd.Series, reader: NumberReader) -> list[np.ndarray]:
        return [reader.read(cells)]

    def decode(self, features: np.ndarray) -> np.ndarray:
        return features[:, 0]


NUMBER = Number()
ROLES: list[type[Role]] = [Number]  # a column takes the first that fits


def choose_role(profile: Profile, keep: bool) -> Role | None:
    """None for a column that is no feature."""
    candidates = (role.fit(profile, keep) for role in ROLES)
    return next(filter(None, candidates), None)


def stored_role(kind: str, learned: dict[str, Any]) -> Role:
    classes = {role.kind: role for role in ROLES}
    return classes[kind](**learned)
