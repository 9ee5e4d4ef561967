"""Delimited text. Arrow reads regular blocks; the csv module reads the rest, and names a bad line."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import chardet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..core.errors import StraddledError
from ..features.notation import is_number
from .layout import HEAD_ROWS, Layout, Row, find_layout, table_width
from .options import ReadOptions

RUNS = "runs of white space"
SEPARATORS = ("\t", ";", "|", ",", " ", RUNS)  # a tie goes to the earlier, as a comma may be a decimal mark
BLOCK_CHARACTERS = 1 << 23
FEWEST_HEAD_LINES = 12
QUOTED_LINES = 1000  # the most that one quoted cell may span at the end of a block


class Dialect(NamedTuple):
    encoding: str
    separator: str
    head: list[Row]  # the first rows
    last_lines: list[int]  # the number of the line on which each of them ends


def sniff(path: Path, separators: Iterable[str], merit: Callable[[list[Row]], tuple]) -> Dialect:
    """Split the first lines by each separator in turn, and take the first of those whose rows have the most merit."""
    encoding = encoding_of(path)
    with path.open(encoding=encoding) as file:
        lines = file.readlines(BLOCK_CHARACTERS // 8)[:HEAD_ROWS]
        lines += islice(file, max(FEWEST_HEAD_LINES - len(lines), 0))
    lines = [line.removeprefix("# ") for line in lines]  # NumPy's savetxt writes its header as a comment
    dialects = []
    for separator in separators:
        numbered_rows = list(split_rows(lines, separator))
        head = [row for _, row in numbered_rows]
        last_lines = [line for line, _ in numbered_rows]
        dialects.append(Dialect(encoding, separator, head, last_lines))
    return max(dialects, key=lambda dialect: merit(dialect.head))


def read_text(path: Path, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    """Notes on the file's layout, and its blocks, in which every cell is text."""
    dialect = sniff(path, SEPARATORS, _merit_as_numbers)
    layout = find_layout(dialect.head, read_options.header, path.name)
    return layout.notes, _blocks(path, dialect, layout)


def _merit_as_numbers(rows: list[Row]) -> tuple[bool, int, int]:
    """A header that fits counts most, then the most numbers, then the fewest columns."""
    width, numbers = table_width(rows)
    has_header = any(len(row) == width and all(row) and not any(map(is_number, row)) for row in rows[:20])
    header_fits = has_header and width > 1 and numbers > len(rows) / 2
    return header_fits, numbers, -width


def encoding_of(path: Path) -> str:
    """ASCII is the same in UTF-8 and Windows-1252, so the evidence is the first stretch that holds anything else."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
        evidence = next((stretch for stretch in stretches if not stretch.isascii() or 0 in stretch), b"")
    known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(evidence, include_encodings=known)["encoding"] or "utf-8"


def split_rows(
    lines: Iterable[str], separator: str, before: int = 0, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its last line. With `strict`, a quotation that never ends is an error."""
    if separator == RUNS:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=_delimiter(separator), skipinitialspace=separator != " ", strict=strict)
    line = before
    try:
        for row in reader:
            line = before + reader.line_num
            yield line, row
    except csv.Error as error:
        if strict:
            raise StraddledError(
                f"Line {line + 1:,} cannot be read ({error}). "
                "Quote any text with a quotation mark, and double the mark."
            ) from error


def _delimiter(separator: str) -> str:
    return " " if separator == RUNS else separator


def _blocks(path: Path, dialect: Dialect, layout: Layout) -> Iterator[pa.RecordBatch]:
    separator = dialect.separator
    lines_read = dialect.last_lines[layout.first - 1] if layout.first else 0
    # Each column of a block has a fixed cost, so a wide table gets longer blocks.
    size = max(BLOCK_CHARACTERS, 4000 * len(layout.names))
    with path.open(encoding=dialect.encoding) as file:
        for _ in range(lines_read):
            file.readline()
        for text in iter(lambda: _whole_rows(file, size), ""):
            block = None
            if separator != RUNS and not _ends_in_quotation(text):
                with suppress(pa.ArrowInvalid):
                    block = _regular(text, separator, layout.names)
            if block is None:
                rows = split_rows(io.StringIO(text), separator, lines_read, strict=True)
                block = layout.block(rows, path.name)
            line_count = text.count("\n")
            if '"' in text and len(block) < line_count:
                _check_quotations(block, _delimiter(separator), text, lines_read)
            yield block
            lines_read += line_count


def _check_quotations(block: pa.RecordBatch, delimiter: str, text: str, before: int) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    for column in block.columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            lines = cell.split("\n")
            pieces = delimiter.join(lines).split(delimiter)
            has_whole_rows = cell.count(delimiter) >= (block.num_columns - 1) * (len(lines) - 1)
            numbers = [piece for piece in pieces if is_number(piece)]
            if has_whole_rows and len(numbers) > len(pieces) / 3:
                start = text.find(f'"{lines[0]}\n{lines[1][:20]}')
                line = before + text[:start].count("\n") + 1
                raise StraddledError(
                    f"Line {line:,} opens a quotation that swallows the next {len(lines) - 1:,} lines. "
                    "Remove the mark, or quote that cell and double the mark."
                )


def _whole_rows(file: TextIO, size: int) -> str:
    parts = [file.read(size) + file.readline()]
    inside = _ends_in_quotation(parts[0])
    while inside and len(parts) < QUOTED_LINES:
        line = file.readline()
        if not line:
            break
        parts.append(line)
        if _ends_in_quotation(line):
            inside = not inside
    return "".join(parts)


def _ends_in_quotation(text: str) -> bool:
    return '"' in text and text.count('"') % 2 == 1  # looking is many times faster than counting


def _regular(text: str, separator: str, names: list[str]) -> pa.RecordBatch:
    content = text.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return pa.record_batch([column.combine_chunks() for column in table.columns], names=names)
