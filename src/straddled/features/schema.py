"""Which columns of a table are used and as what: all of the encoding that comes before scaling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing
from .columns import PLAIN_FORMAT, FileFormat, numbered_width, require_columns
from .notation import missing_code
from .numbers import NumberReader
from .roles import NUMBER, Role, feature_names, stored_role
from .series.clock import Clock


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[str, ...]
    form: FileFormat = PLAIN_FORMAT
    roles: Mapping[str, Role] = field(default_factory=dict)  # of the columns that are not numbers
    clock: Clock | None = None  # of a log in time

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
        """A name for each feature."""
        pairs = zip(self.columns, self.column_roles, strict=True)
        return [feature for name, role in pairs for feature in feature_names(name, role)]

    @cached_property
    def is_number(self) -> np.ndarray:
        """For each feature, whether it is a column of numbers."""
        return np.array([role == NUMBER for role in self.column_roles])[self.owners]

    @cached_property
    def spans(self) -> list[slice]:
        """The features of each column."""
        ends = np.cumsum([role.width for role in self.column_roles]).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    @cached_property
    def firsts(self) -> np.ndarray:
        """The first feature of each column."""
        return np.array([span.start for span in self.spans])

    @cached_property
    def categories(self) -> list[slice]:
        """The features of each column that has several."""
        return [span for span in self.spans if span.stop - span.start > 1]

    @property
    def kinds(self) -> dict[str, str]:
        """The name of each column's role."""
        return {name: role.kind for name, role in zip(self.columns, self.column_roles, strict=True)}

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
        parts = zip(self.columns, self.column_roles, self.spans, strict=True)
        return pd.DataFrame({name: role.decode(rows[:, span]) for name, role, span in parts})

    @property
    def description(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "columns": self.columns,
            "missing": [str(code) for code in self.form.missing],  # as text, since JSON has no infinity
            "decimal": self.form.decimal,
            "width": self.form.width,
            "roles": {name: [role.kind, asdict(role)] for name, role in self.roles.items()},  # type: ignore[call-overload]
            "clock": self.clock and asdict(self.clock),
        }

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Schema":
        missing = tuple(missing_code(code) for code in description["missing"])
        form = FileFormat(missing, description["decimal"], description["width"])
        roles = {name: stored_role(kind, learned) for name, (kind, learned) in description.get("roles", {}).items()}
        stored = description.get("clock")
        clock = Clock(**stored | {"columns": tuple(stored["columns"])}) if stored else None
        return cls(tuple(description["columns"]), form, roles, clock)
