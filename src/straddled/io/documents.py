"""Documents, from a folder of text files or a column of a table."""

import csv
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path

import pyarrow.parquet

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import require_memory
from ..core.spelling import spelled
from ..features.columns import find_column
from .cells import Row, is_filled
from .formats import as_text, check_file, failures_named, open_sheets, sheet_rows
from .layout import HEAD_ROWS
from .sources import PARQUET, WORKBOOKS
from .text import encoding_of, sniff, split_rows

# A lone column is split by none of these, and so gets the first, a control character that texts do not hold.
SEPARATORS = "\x1f\t,;|"
ROW_WITHIN = re.compile(r"\n[^\n\t]+\t")
QUOTED = re.compile(r'"(?:[^"]|"")*+"')
MEMORY_PER_BYTE = 4  # of text: as strings, and as counts


@dataclass(frozen=True, eq=False)
class Documents:
    name: str
    texts: list[str]
    ids: list[str] | None  # None where they are only numbered
    labels: list[str]  # "" for none
    notes: tuple[str, ...] = ()

    def take(self, places: Iterable[int]) -> "Documents":
        chosen = list(places)
        texts = [self.texts[at] for at in chosen]
        labels = [self.labels[at] for at in chosen]
        ids = None if self.ids is None else [self.ids[at] for at in chosen]
        return replace(self, texts=texts, ids=ids, labels=labels)

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for text in self.texts:
            digest.update(text.encode(errors="replace") + b"\0")
        return digest.hexdigest()[:16]


def read_documents(path: Path, text: str = "text", ids: str = "", label: str = "") -> Documents:
    """The three name columns of a table. In a folder a file's id is its path, and its label is its subfolder."""
    if path.is_dir():
        return _folder(path)
    check_file(path)
    _check_size(path, path.stat().st_size)
    wanted = [name for name in (text, ids, label) if name]
    with failures_named(path):
        columns = dict(zip(wanted, _columns(path, wanted), strict=True))
    texts = columns[text]
    if not texts:
        raise StraddledError(f"{path.name} has no rows. Give a table with a row for each document.")
    labels = [cell.strip().casefold() for cell in columns[label]] if label else [""] * len(texts)
    names = [cell.strip() for cell in columns[ids]] if ids else None
    notes = _swallowed_rows(texts) if path.suffix.lower() in (".tsv", ".txt") else ()
    return Documents(path.name, texts, names, labels, notes)


def _swallowed_rows(texts: list[str]) -> tuple[str, ...]:
    suspects = [text for text in texts if ROW_WITHIN.search(text)]
    if not suspects:
        return ()
    return (f"{len(suspects):,} quoted texts span lines with tabs. If those are rows, remove the quotation marks.",)


def _check_size(path: Path, size: int) -> None:
    require_memory(MEMORY_PER_BYTE * size, f"Reading {path.name}", "Fit on a part, and give the rest to `hash add`.")


def _folder(folder: Path) -> Documents:
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    models = {name.parent for name in found if name.name == "MLmodel"}  # our own output may lie inside the folder
    visible = [name for name in found if not any(part.startswith(".") for part in name.parts)]
    names = [name for name in visible if models.isdisjoint(name.parents)]
    _check_size(folder, sum((folder / name).stat().st_size for name in names))
    contents = {name: (folder / name).read_text(encoding_of(folder / name), "replace") for name in names}
    texts = {name: text for name, text in contents.items() if "\0" not in text and not text.startswith("%PDF")}
    if not texts:
        raise StraddledError(f"{folder} holds no plain text files. Save each document as one.")
    others = [_shown(str(name)) for name in names if name not in texts]
    notes = (f"Skipped, as they are not plain text: {listing(others)}.",) if others else ()
    ids = [_shown(name.as_posix()) for name in texts]
    labels = [_shown(name.parts[0]).casefold() if name.parent.name else "" for name in texts]
    return Documents(folder.resolve().name, list(texts.values()), ids, labels, notes)


def _shown(text: str) -> str:
    """File names and JSON can hold what is not Unicode, and so cannot be written out."""
    return text.encode(errors="backslashreplace").decode()


def _columns(path: Path, wanted: list[str]) -> list[list[str]]:
    """The cells of each wanted column. The first is the one that holds the texts."""
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return _parquet_columns(path, wanted)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _json_columns(path, wanted)
    if suffix in WORKBOOKS:
        sheets = [list(sheet_rows(sheet)) for sheet in open_sheets(path).values()]
        rows = max(sheets, key=lambda rows: _header_merit(wanted[0], rows))
        return _under_header(path, wanted, iter(rows))
    return _under_header(path, wanted, _text_rows(path, wanted[0]))


def _parquet_columns(path: Path, wanted: list[str]) -> list[list[str]]:
    names = _named(wanted, pyarrow.parquet.read_schema(path).names)
    table = pyarrow.parquet.read_table(path, columns=list(dict.fromkeys(names)))
    return [[as_text(cell) for cell in table[name].to_pylist()] for name in names]


def _json_columns(path: Path, wanted: list[str]) -> list[list[str]]:
    content = path.read_text(encoding_of(path))
    if content.lstrip().startswith("["):
        records = json.loads(content)
    else:
        records = [json.loads(line) for line in content.split("\n") if line.strip()]
    if not all(isinstance(record, dict) for record in records):
        raise StraddledError(f"{path.name} must hold an object for each document, in a list or one on each line.")
    keys = dict.fromkeys(key for record in records for key in record)
    return [[_shown(as_text(record.get(name))) for record in records] for name in _named(wanted, list(keys))]


def _text_rows(path: Path, text_column: str) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    dialect = sniff(path, SEPARATORS, lambda rows: _header_merit(text_column, rows))
    _, width = _header_merit(text_column, dialect.head)
    with path.open(encoding=dialect.encoding, newline="") as file:
        is_unquoted = dialect.separator == "\t" and _is_row_a_line(file, width)
        file.seek(0)
        if is_unquoted:
            yield from ([_unwrapped(cell) for cell in line.split("\t")] for line in file)
        else:
            yield from (row for _, row in split_rows(file, dialect.separator, strict=True))


def _is_row_a_line(lines: Iterable[str], width: int) -> bool:
    """Whether all lines below any title have the header's tabs. A quotation mark then hides none, and may be text."""
    tab_counts = (line.count("\t") for line in lines if line.strip())
    below_title = dropwhile(lambda count: count == 0, tab_counts)
    return set(below_title) == {width - 1}


def _unwrapped(cell: str) -> str:
    cell = cell.rstrip("\r\n").lstrip(" ")
    return cell[1:-1].replace('""', '"') if QUOTED.fullmatch(cell) else cell


def _header_merit(name: str, rows: Sequence[Row]) -> tuple[bool, int]:
    """Whether a row near the top names the column, and the length of that row or else of the first."""
    for row in rows[:HEAD_ROWS]:
        if find_column(name, row):
            return True, len(row)
    first = next(filter(any, rows), [])
    return False, len(first)


def _take_header(name: str, rows: Iterator[Row]) -> Row:
    """The first row that names the column, or else the widest. Above it may stand a title, which is narrower."""
    widest: Row = []
    most_filled = 0
    for row in islice(rows, HEAD_ROWS):
        filled = len(row) - row.count("")
        if find_column(name, row) and (filled > most_filled or most_filled == 1):
            return row
        if filled > most_filled:
            widest = row
            most_filled = filled
    return widest


def _under_header(path: Path, wanted: list[str], rows: Iterator[Row]) -> list[list[str]]:
    header = _take_header(wanted[0], rows)
    if not header:
        raise StraddledError(f"{path.name} is empty. Give a table with a row for each document.")
    places = [header.index(name) for name in _named(wanted, header)]
    columns: list[list[str]] = [[] for _ in wanted]
    # An empty row is only spacing, unless it is a lone column's empty cell.
    documents = (row for row in rows if is_filled(row) or len(row) == len(header) == 1)
    for number, row in enumerate(documents, 1):
        if any(row[len(header) :]) or len(row) <= places[0]:
            raise StraddledError(
                f"Row {number:,} of {path.name} has {len(row)} cells where the header has {len(header)}. "
                "Mend it, and quote any text that holds the separator."
            )
        for column, place in zip(columns, places, strict=True):
            column.append(row[place] if place < len(row) else "")
    return columns


def _named(wanted: list[str], names: Sequence[str]) -> list[str]:
    found = []
    for name in wanted:
        column = find_column(name, names)
        if not column:
            error = unknown("column", name, [each[:40] for each in names])
            remedy = f" Name the documents' column with {spelled('text')}." if name == wanted[0] else ""
            raise StraddledError(f"{error}{remedy}")
        found.append(column)
    return found
