"""A data set in memory, in its own units."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.blocks import blocks
from ..core.errors import StraddledError
from ..core.memory import check_size
from ..core.spelling import spelled
from ..features.columns import PLAIN_FORMAT, FileFormat, numbered
from ..features.encoder import as_array
from ..features.roles import Role
from ..features.scaler import Scaler, needs_robust
from ..features.schema import Schema
from ..features.series.clock import Clock, Stamps
from .labels import Labels, labels_digest
from .packing import Packing, pack

if TYPE_CHECKING:
    from .logs import Log

MAX_CLASSES = 100  # a label with more values is a measurement
LARGEST = np.float64(1e100)  # well short of where squares overflow


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    rows: np.ndarray  # of any real type; a blank is NaN
    columns: tuple[str, ...]
    source: str = "memory"
    labels: np.ndarray | None = None
    label_name: str | None = None
    image_shape: tuple[int, ...] | None = None
    paper_scaler: Scaler | None = None  # the paper scales its data sets as a whole, before any split
    packing: Packing | None = None  # for a Python caller's own inputs and targets
    form: FileFormat = PLAIN_FORMAT
    roles: Mapping[str, Role] = field(default_factory=dict)  # of the columns that are not numbers
    unused: Mapping[str, str] = field(default_factory=dict)  # why each other column of the table is no feature
    label_width: int = 0  # see `Labels`
    notes: tuple[str, ...] = ()  # how the file was read
    groups: np.ndarray | None = None  # rows with the same number are set aside for tuning together, or not at all
    clock: Clock | None = None  # of a log in time, as it is read
    stamps: Stamps | None = None  # likewise
    log: "Log | None" = None  # if the rows are the windows of a log, earliest first
    validation: "Dataset | None" = None  # rows to report on, in place of a random part
    array_shape: tuple[int, ...] | None = None  # of one entry, if the data came as an array

    def __post_init__(self) -> None:
        check_size(self.name, *self.rows.shape)
        for at in blocks(*self.rows.shape):
            too_large = np.abs(self.rows[at]) > LARGEST
            if too_large.any():
                row, feature = np.argwhere(too_large)[0]
                raise StraddledError(
                    f"{self.name} has an infinite or huge value in row {at.start + row + 1} of column "
                    f"{self.schema.features[feature]!r}. Correct it, or pass it to {spelled('missing')} "
                    "to read it as a blank."
                )
        if not len(self.usable):
            raise StraddledError(f"{self.name} holds no numbers: it is empty, or every value is blank or NaN.")

    @classmethod
    def of(cls, rows: np.ndarray, name: str = "array") -> "Dataset":
        rows = as_array(rows)
        return cls(name, rows, numbered(rows.shape[1]))

    @classmethod
    def with_targets(cls, inputs: np.ndarray, targets: np.ndarray) -> "Dataset":
        rows, packing = pack(inputs, targets)
        return replace(cls.of(rows), packing=packing)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.columns, self.form, self.roles, self.clock)

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows there are, and how many numbers the network takes for each."""
        return len(self.rows), len(self.schema.features)

    @property
    def value_range(self) -> tuple[float, float]:
        return float(np.nanmin(self.rows)), float(np.nanmax(self.rows))

    @cached_property
    def needs_robust(self) -> bool:
        """Whether a column has a glitch or a heavy tail, or is constant."""
        return needs_robust(self.rows, self.usable, self.schema.owners)

    @property
    def holds_images(self) -> bool:
        return self.image_shape is not None or self.rows.dtype == np.uint8

    @property
    def entry_shape(self) -> tuple[int, ...]:
        """Of one example, before it was made a row."""
        if self.packing:
            return self.packing.input_shape
        return self.array_shape or self.image_shape or self.shape[1:]

    @property
    def picture_shape(self) -> tuple[int, ...]:
        """Height, width and any colours, wherever the data has those. Empty if it holds no images."""
        shape = self.array_shape or ()
        if self.image_shape or len(shape) != 3 or shape[0] not in (1, 3):
            return self.image_shape or ()
        return shape[1:] if shape[0] == 1 else (*shape[1:], 3)

    def as_pictures(self, rows: np.ndarray) -> np.ndarray:
        if not self.image_shape:
            rows = np.moveaxis(rows.reshape(-1, *self.entry_shape), 1, -1)
        return rows.reshape(-1, *self.picture_shape)

    @cached_property
    def is_prepared(self) -> bool:
        """Whether it is an array of floats, which its owner has scaled as they want it.

        A file is read as floats whatever it holds, so there it takes a fraction to tell.
        """
        if not self.array_shape or self.rows.dtype.kind != "f":
            return False
        return self.source == "memory" or any((self.rows[at] % 1 > 0).any() for at in blocks(*self.rows.shape))

    @property
    def table(self) -> "Dataset":
        """The rows that the user gave, of which these may be the windows."""
        return self.log.table if self.log else self

    @property
    def sources(self) -> list[str]:
        return [part.source for part in (self, self.validation) if part]

    @cached_property
    def usable(self) -> np.ndarray:
        """The indices of the rows that have at least one value."""
        is_empty = np.empty(len(self.rows), bool)
        for at in blocks(*self.rows.shape):
            is_empty[at] = np.isnan(self.rows[at]).all(axis=1)
        return np.flatnonzero(~is_empty)

    @cached_property
    def classes(self) -> np.ndarray:
        """The label's values in order, if there is a label and it sorts the rows into classes."""
        if self.labels is None:
            return np.zeros(0)
        values = pd.unique(self.labels)
        is_blank = values == "" if values.dtype.kind in "OU" else np.isnan(values)
        values = values[~is_blank]
        most = min(MAX_CLASSES, len(self.rows) // 2)
        return np.sort(values) if 1 < len(values) <= most else values[:0]

    def class_indices(self, labels: np.ndarray | None, count: int) -> np.ndarray:
        """Each label's place among the classes; -1 for one that is blank or unknown."""
        places = {name: place for place, name in enumerate(self.classes.tolist())}
        if labels is None or not places:
            return np.full(count, -1, np.int8)
        return np.array([places.get(label, -1) for label in labels.tolist()], np.int8)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.rows).data).hexdigest()[:16]

    @cached_property
    def labels_digest(self) -> str:
        parts = [part for part in (self, self.validation) if part]
        return labels_digest([Labels(part.labels, part.label_width) for part in parts])
