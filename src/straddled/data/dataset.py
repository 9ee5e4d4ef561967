"""A data set in memory, in its own units."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.blocks import blocks
from ..core.errors import StraddledError
from ..core.memory import check_size
from ..features.columns import PLAIN_FORMAT, FileFormat, numbered
from ..features.scaler import Scaler
from .packing import Packing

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
    from_file: bool = False
    notes: tuple[str, ...] = ()  # how the file was read
    validation: "Dataset | None" = None  # rows to report on, in place of a random part

    def __post_init__(self) -> None:
        check_size(self.name, *self.rows.shape)
        for at in blocks(*self.rows.shape):
            if (infinite := np.abs(self.rows[at]) > LARGEST).any():
                row, column = np.argwhere(infinite)[0]
                raise StraddledError(
                    f"{self.name} has an infinite or huge value in row {at.start + row + 1} of column "
                    f"{self.columns[column]!r}. Correct it, or pass it to --missing to read it as a blank."
                )
        if not len(self.usable):
            raise StraddledError(f"{self.name} holds no numbers: it is empty, or every value is blank or NaN.")

    @classmethod
    def of(cls, rows: np.ndarray, name: str = "array") -> "Dataset":
        if rows.ndim != 2:
            raise StraddledError(f"Data must be rows by columns, got an array of shape {rows.shape}.")
        return cls(name, rows, numbered(rows.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows there are, and how many numbers the network takes for each."""
        return len(self.rows), len(self.columns)

    @property
    def value_range(self) -> tuple[float, float]:
        return float(np.nanmin(self.rows)), float(np.nanmax(self.rows))

    @property
    def positional(self) -> bool:
        """Whether its columns are known by position alone, as an array's are."""
        return self.columns == numbered(len(self.columns)) and (self.form.width > 0 or not self.from_file)

    @property
    def sources(self) -> list[str]:
        return [part.source for part in (self, self.validation) if part]

    @cached_property
    def usable(self) -> np.ndarray:
        """The indices of the rows that have at least one value."""
        empty = [np.isnan(self.rows[at]).all(axis=1) for at in blocks(*self.rows.shape)]
        return np.flatnonzero(~np.concatenate([np.zeros(0, bool), *empty]))

    @cached_property
    def classes(self) -> np.ndarray:
        """The label's values in order, if there is a label and it sorts the rows into classes."""
        values = np.unique(np.zeros(0) if self.labels is None else self.labels)
        values = values[values != ""] if values.dtype.kind == "U" else values[~np.isnan(values)]
        return values if 1 < len(values) <= min(MAX_CLASSES, len(self.rows) // 2) else values[:0]

    def class_indices(self, labels: np.ndarray | None, count: int) -> np.ndarray:
        """Each label's place among the classes; -1 for one that is blank or unknown."""
        places = {name: place for place, name in enumerate(self.classes.tolist())}
        if labels is None or not places:
            return np.full(count, -1, np.int8)
        return np.array([places.get(label, -1) for label in labels.tolist()], np.int8)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.rows).data).hexdigest()[:16]

    @property
    def labels_digest(self) -> str:
        labels = [part.labels.tobytes() for part in (self, self.validation) if part and part.labels is not None]
        return hashlib.sha256(b"".join(labels)).hexdigest()[:16]
