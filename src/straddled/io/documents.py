"""Documents, from a folder of text files or a column of a table."""

import csv
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from operator import not_
from pathlib import Path

import pyarrow.parquet
from python_calamine import CalamineWorkbook

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import require_memory
from ..features.columns import find_column
from .layout import HEAD_ROWS, Row
from .tables import PARQUET, WORKBOOKS, as_text, check_file, failures_named
from .text import encoding_of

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
        ids = self.ids and [self.ids[at] for at in chosen]
        return replace(
            self, texts=[self.texts[at] for at in chosen], ids=ids, labels=[self.labels[at] for at in chosen]
        )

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
    if not columns[text]:
        raise StraddledError(f"{path.name} has no rows. Give a table with a row for each document.")
    labels = [cell.strip().casefold() for cell in columns[label]] if label else [""] * len(columns[text])
    notes = []
    if path.suffix.lower() in (".tsv", ".txt") and (merged := sum(map(bool, map(ROW_WITHIN.search, columns[text])))):
        notes.append(f"{merged:,} quoted texts span lines with tabs. If those are rows, remove the quotation marks.")
    names = list(map(str.strip, columns[ids])) if ids else None
    return Documents(path.name, columns[text], names, labels, tuple(notes))


def _check_size(path: Path, size: int) -> None:
    require_memory(MEMORY_PER_BYTE * size, f"Reading {path.name}", "Fit on a part, and give the rest to `hash add`.")


def _folder(folder: Path) -> Documents:
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    models = {name.parent for name in found if name.name == "MLmodel"}  # --out may lie inside the folder
    names = [
        name for name in found if models.isdisjoint(name.parents) and not any(p.startswith(".") for p in name.parts)
    ]
    _check_size(folder, sum((folder / name).stat().st_size for name in names))
    contents = {name: (folder / name).read_text(encoding_of(folder / name), "replace") for name in names}
    texts = {name: text for name, text in contents.items() if "\0" not in text and not text.startswith("%PDF")}
    if not texts:
        raise StraddledError(f"{folder} holds no plain text files. Save each document as one.")
    others = [_shown(str(name)) for name in names if name not in texts]
    return Documents(
        folder.resolve().name,
        list(texts.values()),
        [_shown(name.as_posix()) for name in texts],
        [_shown(name.parts[0]).casefold() if name.parent.name else "" for name in texts],
        (f"Skipped, as they are not plain text: {listing(others)}.",) if others else (),
    )


def _shown(text: str) -> str:
    """File names and JSON can hold what is not Unicode, and so cannot be written out."""
    return text.encode(errors="backslashreplace").decode()


def _columns(path: Path, wanted: list[str]) -> list[list[str]]:
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        names = _named(wanted, pyarrow.parquet.read_schema(path).names)
        table = pyarrow.parquet.read_table(path, columns=list(dict.fromkeys(names)))
        return [list(map(as_text, table[name].to_pylist())) for name in names]
    if suffix in (".jsonl", ".ndjson", ".json"):
        content = path.read_text(encoding_of(path))
        records = (
            json.loads(content)
            if content.lstrip().startswith("[")
            else [json.loads(x) for x in content.split("\n") if x.strip()]
        )
        if not (isinstance(records, list) and all(isinstance(record, dict) for record in records)):
            raise StraddledError(f"{path.name} must hold an object for each document, in a list or one on each line.")
        names = _named(wanted, list({key: None for record in records for key in record}))
        return [[_shown(as_text(record.get(name))) for record in records] for name in names]
    if suffix in WORKBOOKS:
        book = CalamineWorkbook.from_path(path)
        sheets = [
            [list(map(as_text, row)) for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()]
            for name in book.sheet_names
        ]
        return _under_header(path, wanted, iter(max(sheets, key=lambda rows: _header_width(wanted[0], rows))))
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding=encoding_of(path), newline="") as file:
        head = list(islice(file, HEAD_ROWS))
        headers = {mark: _header_width(wanted[0], list(csv.reader(head, delimiter=mark))) for mark in SEPARATORS}
        separator = max(headers, key=headers.__getitem__)
        file.seek(0)
        unquoted = separator == "\t" and _is_row_a_line(file, headers[separator][1])
        file.seek(0)
        if unquoted:
            return _under_header(path, wanted, (list(map(_unwrapped, line.split("\t"))) for line in file))
        try:
            return _under_header(
                path, wanted, reader := csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            raise StraddledError(
                f"Line {reader.line_num:,} cannot be read ({error}). "
                "Quote any text with a quotation mark, and double the mark."
            ) from error


def _is_row_a_line(lines: Iterable[str], width: int) -> bool:
    """Whether all lines below any title have the header's tabs. A quotation mark then hides none, and may be text."""
    return set(dropwhile(not_, (line.count("\t") for line in lines if line.strip()))) == {width - 1}


def _unwrapped(cell: str) -> str:
    cell = cell.rstrip("\r\n").lstrip(" ")
    return cell[1:-1].replace('""', '"') if QUOTED.fullmatch(cell) else cell


def _header_width(name: str, rows: Sequence[Row]) -> tuple[bool, int]:
    """Whether a row near the top names the column, and the length of that row or else of the first."""
    header = next((row for row in rows[:HEAD_ROWS] if find_column(name, row)), None)
    return header is not None, len(header or next(filter(any, rows), []))


def _under_header(path: Path, wanted: list[str], rows: Iterator[Row]) -> list[list[str]]:
    """The header is the first row that names the text's column. Above it may stand a title, which is narrower."""
    header, widest = [], 0
    for row in islice(rows, HEAD_ROWS):
        filled = sum(map(bool, row))
        if find_column(wanted[0], row) and (filled > widest or widest == 1):
            header = row
            break
        header, widest = (row, filled) if filled > widest else (header, widest)
    if not header:
        raise StraddledError(f"{path.name} is empty. Give a table with a row for each document.")
    places, columns = list(map(header.index, _named(wanted, header))), [list[str]() for _ in wanted]
    # An empty row is only spacing, unless it is a lone column's empty cell.
    for number, row in enumerate((row for row in rows if any(map(str.strip, row)) or len(row) == len(header) == 1), 1):
        if any(row[len(header) :]) or len(row) <= places[0]:
            raise StraddledError(
                f"Row {number:,} of {path.name} has {len(row)} cells where the header has {len(header)}. "
                "Mend it, and quote any text that holds the separator."
            )
        for column, place in zip(columns, places, strict=True):
            column.append(row[place] if place < len(row) else "")
    return columns


def _named(wanted: list[str], names: Sequence[str]) -> list[str]:
    for name in wanted:
        if not find_column(name, names):
            error = unknown("column", name, [each[:40] for each in names])
            raise StraddledError(
                f"{error} Name the documents' column with --text." if name == wanted[0] else str(error)
            )
    return [str(find_column(name, names)) for name in wanted]
