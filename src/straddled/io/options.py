"""What a user can say about how to read a table."""

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.errors import StraddledError, unknown
from ..core.options import option, validate
from ..core.spelling import spelled
from ..features.columns import find_column
from ..features.notation import missing_code

ENCODINGS = ("utf-8", "shift_jis", "gbk", "big5", "euc_kr", "cp1250", "cp1251", "cp1252")  # for messages
ABOUT_TIME = ("time", "window", "group")
CHOSEN_IN_TRAINING = ("label", "ignore", "keep", "categorical", *ABOUT_TIME)  # the options that a model has settled


@dataclass(frozen=True)
class ReadOptions:
    label: str = option("", "A column of classes, which is not a feature; first and last work as names.")
    ignore: str = option("", "Columns that are not features, separated by commas.", repeatable=True)
    keep: str = option(
        "", "Columns that are features although they look like a counter, an id or a time.", repeatable=True
    )
    categorical: str = option("", "Columns that are categories although they hold numbers.", repeatable=True)
    time: str = option(
        "", "For a log: its column of times, a date's and a time's, or rows if it is in order.", repeatable=True
    )
    window: int | None = option(
        None, "With time: the rows in a window. Default: from the data.", at_least=2, none="auto"
    )
    group: str = option("", "With time: a column that tells machines apart, so that each has its own past.")
    missing: str = option("", "Numbers or words that stand for a blank, such as -200 or MM.", repeatable=True)
    decimal: Literal["auto", "point", "comma"] = option("auto", "The decimal mark.")
    header: Literal["auto", "yes", "no"] = option("auto", "Whether the table has a row of column names.")
    header_line: int | None = option(None, "The line of the column names, counted from 1.", at_least=1, none="auto")
    encoding: str = option("", "Of a text file, such as shift_jis or gbk. Default: Unicode or Windows-1252.")
    sheet: str = option("", "Which sheet of a workbook, or array of an .npz file.")

    def __post_init__(self) -> None:
        validate(self)
        for name in ("window", "group"):
            if getattr(self, name) and not self.time:
                raise StraddledError(
                    f"{spelled(name)} is for a log in time. Name its column of times in {spelled('time')}, "
                    f"or pass {spelled('time', 'rows')}."
                )
        if self.header_line and self.header == "no":
            raise StraddledError(f"{spelled('header_line')} contradicts {spelled('header', 'no')}. Leave one out.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise unknown("encoding", self.encoding, ENCODINGS) from None

    @property
    def missing_codes(self) -> tuple[float | str, ...]:
        """Commas part the codes. So do spaces, except within words such as No Data."""
        if re.fullmatch(r"-?\d+,\d+", self.missing.strip()):
            raise StraddledError(
                f"{spelled('missing', self.missing)} is ambiguous. Use a decimal point, or a space between two codes."
            )
        codes: list[float | str] = []
        for part in filter(str.strip, self.missing.split(",")):
            pieces = [missing_code(piece) for piece in part.split()]
            is_phrase = all(isinstance(piece, str) for piece in pieces)
            codes += [missing_code(part)] if is_phrase else pieces
        return tuple(codes)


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
