"""Which columns of a table are used and as what: all of the encoding that comes before scaling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing
from .columns import PLAIN_FORMAT, FileFormat, numbered_width, require_columns
from .numbers import NumberReader
from .roles import NUMBER, Role, stored_role


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[str, ...]
    form: FileFormat = PLAIN_FORMAT
    roles: Mapping[str, Role] = field(default_factory=dict)  # of the columns that are not numbers

    @cached_property
    def column_roles(self) -> list[Role]:
        return [self.roles.get(name, NUMBER) for name in self.columns]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each feature, the index of its column."""
        widths = [role.width for role in self.column_roles]
        return np.repeat(np.arange(len(self.columns)), widths)

    @cached_property
    def features(self) -> list[str]:
        """A name for each feature. A column that is one feature gives it its own."""
        return [
            name if role.width == 1 else f"{name}[{place}]"
            for name, role in zip(self.columns, self.column_roles, strict=True)
            for place in range(role.width)
        ]

    def find(self, names: Sequence[str], source: str) -> list[str]:
        """A table's names for our columns. With no names it must be laid out as in training, or be only those."""
        width = numbered_width(names)
        if width in (0, self.form.width):
            return require_columns(self.columns, names, source)
        if width != len(self.columns):
            raise StraddledError(
                f"{source} has {width} columns and no names, and the model takes {len(self.columns)}: "
                f"{listing(self.columns)}. Give it just those, or the columns of the training file."
            )
        return list(names[:width])

    def rows(self, columns: Iterable[pd.Series], reader: NumberReader) -> np.ndarray:
        """Unscaled features, from the cells of each of our columns in order."""
        features = []
        for role, cells in zip(self.column_roles, columns, strict=True):
            features += role.encode(cells, reader)
        return np.array(features).T

    def cells(self, rows: np.ndarray) -> pd.DataFrame:
        """The table that unscaled features stand for."""
        starts = np.flatnonzero(np.diff(self.owners)) + 1
        parts = zip(self.columns, self.column_roles, np.hsplit(rows, starts), strict=True)
        return pd.DataFrame({name: role.decode(features) for name, role, features in parts})

    @property
    def description(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "columns": self.columns,
            "missing": [str(code) for code in self.form.missing],  # as text, since JSON has no infinity
            "decimal": self.form.decimal,
            "width": self.form.width,
            "roles": {name: [role.kind, asdict(role)] for name, role in self.roles.items()},  # type: ignore[call-overload]
        }

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Schema":
        missing = tuple(float(code) for code in description["missing"])
        form = FileFormat(missing, description["decimal"], description["width"])
        roles = {name: stored_role(kind, learned) for name, (kind, learned) in description.get("roles", {}).items()}
        return cls(tuple(description["columns"]), form, roles)
