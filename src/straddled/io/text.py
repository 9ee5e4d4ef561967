"""Delimited text. Arrow reads regular blocks; the csv module reads the rest, and names a bad line."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..core.errors import StraddledError
from .layout import HEAD_ROWS, Layout, Row, find_layout, table_width
from .numbers import is_number
from .options import ReadOptions

RUNS = "runs of white space"
SEPARATORS = ("\t", ";", "|", ",", " ", RUNS)  # a tie goes to the earlier, as a comma may be a decimal mark
BLOCK_CHARACTERS = 1 << 23
QUOTED_LINES = 1000  # the most that one quoted cell may span at the end of a block


def read_text(path: Path, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    encoding = encoding_of(path)
    with path.open(encoding=encoding) as file:
        lines = file.readlines(BLOCK_CHARACTERS // 8)[:HEAD_ROWS]
        lines += islice(file, max(12 - len(lines), 0))
    # NumPy's savetxt writes its header as a comment.
    heads = {separator: list(_rows([line.removeprefix("# ") for line in lines], separator)) for separator in SEPARATORS}

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = [row for _, row in heads[separator]]
        width, numbers = table_width(rows)
        header_fits = any(len(row) == width and all(row) and not any(map(is_number, row)) for row in rows[:20])
        return header_fits and width > 1 and numbers > len(rows) / 2, numbers, -width

    separator = max(SEPARATORS, key=merit)
    layout = find_layout([row for _, row in heads[separator]], read_options.header, path.name)
    skipped = heads[separator][layout.first - 1][0] if layout.first else 0
    return layout.notes, _blocks(path, encoding, separator, layout, skipped)


def encoding_of(path: Path) -> str:
    """ASCII is the same in UTF-8 and Windows-1252, so the evidence is the first stretch that holds anything else."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
        evidence = next((stretch for stretch in stretches if not stretch.isascii() or 0 in stretch), b"")
    known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(evidence, include_encodings=known)["encoding"] or "utf-8"


def _rows(lines: list[str], separator: str, before: int = 0, closed: bool = False) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its last line. With `closed`, a quotation that never ends is an error."""
    if separator == RUNS:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(
        lines, delimiter=" " if separator == RUNS else separator, skipinitialspace=separator != " ", strict=closed
    )
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield before + done, row
    except csv.Error as error:
        if closed:
            raise StraddledError(
                f"Line {before + done + 1:,} cannot be read ({error}). Check its quotation marks."
            ) from error


def _blocks(path: Path, encoding: str, separator: str, layout: Layout, line: int) -> Iterator[pa.RecordBatch]:
    with path.open(encoding=encoding) as file:
        for _ in range(line):
            file.readline()
        # Each column of a block has a fixed cost, so a wide table gets longer blocks.
        while text := _whole_rows(file, max(BLOCK_CHARACTERS, 4000 * len(layout.names))):
            block = None
            if separator != RUNS and not _ends_in_quotation(text):
                with suppress(pa.ArrowInvalid):
                    block = _regular(text, separator, layout.names)
            if block is None:
                block = layout.block(_rows(io.StringIO(text).readlines(), separator, line, closed=True), path.name)
            if '"' in text and len(block) < text.count("\n"):
                _check_quotations(block, separator, text, line)
            yield block
            line += text.count("\n")


def _check_quotations(block: pa.RecordBatch, separator: str, text: str, before: int) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    mark = " " if separator == RUNS else separator
    for column in block.columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            lines = cell.split("\n")
            cells = mark.join(lines).split(mark)
            if cell.count(mark) >= (block.num_columns - 1) * (len(lines) - 1) and 3 * sum(map(is_number, cells)) > len(
                cells
            ):
                number = before + 1 + text[: text.find(f'"{lines[0]}\n{lines[1][:20]}')].count("\n")
                raise StraddledError(
                    f"Line {number:,} opens a quotation that swallows the next {len(lines) - 1:,} lines. "
                    "Remove the mark, or quote that cell and double the mark."
                )


def _whole_rows(file: TextIO, size: int) -> str:
    parts = [file.read(size) + file.readline()]
    inside = _ends_in_quotation(parts[0])
    while inside and len(parts) < QUOTED_LINES and (line := file.readline()):
        parts.append(line)
        inside ^= _ends_in_quotation(line)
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
