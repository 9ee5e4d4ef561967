"""What a user can say about how to read a table."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.errors import StraddledError, unknown
from ..core.options import option, validate
from ..core.spelling import spelled
from ..features.columns import find_column


@dataclass(frozen=True)
class ReadOptions:
    label: str = option("", "A column of classes, which is not a feature; first and last work as names.")
    ignore: str = option("", "Columns that are not features, separated by commas.", repeatable=True)
    keep: str = option(
        "", "Columns that are features although they look like a counter, an id or a time.", repeatable=True
    )
    categorical: str = option("", "Columns that are categories although they hold numbers.", repeatable=True)
    missing: str = option("", "Numbers that stand for a blank, such as -200.", repeatable=True)
    decimal: Literal["auto", "point", "comma"] = option("auto", "The decimal mark.")
    header: Literal["auto", "yes", "no"] = option("auto", "Whether the table has a row of column names.")
    sheet: str = option("", "Which sheet of a workbook, or array of an .npz file.")

    def __post_init__(self) -> None:
        validate(self)

    @property
    def missing_codes(self) -> tuple[float, ...]:
        if re.fullmatch(r"-?\d+,\d+", self.missing.strip()):
            raise StraddledError(
                f"{spelled('missing', self.missing)} is ambiguous. Use a decimal point, or a space between two codes."
            )
        try:
            return tuple(map(float, self.missing.replace(",", " ").split()))
        except ValueError:
            raise StraddledError(
                f"{spelled('missing')} must be numbers separated by spaces; got {self.missing!r}."
            ) from None


AS_FOUND = ReadOptions()


def columns_named(text: str, names: Sequence[str]) -> list[str]:
    """The columns that an option names."""
    is_one_name = text and find_column(text, names)  # although it may hold a comma
    wanted = [text] if is_one_name else next(csv.reader([text], skipinitialspace=True))
    ends = {"first": names[0], "last": names[-1]}
    columns = []
    for name in dict.fromkeys(wanted):
        column = find_column(name, names) or ends.get(name)
        if column is None:
            raise unknown("column", name, names)
        columns.append(column)
    return columns
