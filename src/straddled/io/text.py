"""Delimited text. Arrow reads regular blocks; the csv module reads the rest, and names a bad line."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..features.notation import is_number
from .body import Body
from .cells import COMMENT, Row, filled_cells, is_comment, is_filled, table_width
from .layout import HEAD_ROWS, find_layout
from .options import AS_FOUND, ReadOptions
from .sources import File

RUNS = "runs of white space"
SEPARATORS = ("\t", ";", "|", ",", " ", RUNS)  # a tie goes to the earlier, as a comma may be a decimal mark
BLOCK_CHARACTERS = 6 << 20  # several blocks are in memory at once
CHARACTERS_PER_COLUMN = 4000
HEAD_CHARACTERS = 1 << 17
FURTHER_HEAD_LINES = 12  # so that a wide table shows some rows
# Letters that Western text never has in a row, as a script of two bytes a letter, or Cyrillic, has when read as such.
GARBLED = re.compile(r"([^\0-\x7f])(?!\1)([^\0-\x7f])(?!\1|\2)[^\0-\x7f]|ƒ.ƒ")
QUOTED_LINES = 1000  # the most that one quoted cell may span at the end of a block


class Dialect(NamedTuple):
    encoding: str
    separator: str
    head: list[Row]  # the first rows
    last_lines: list[int]  # the number of the line on which each of them ends


def sniff(
    path: Path, separators: Iterable[str], merit: Callable[[list[Row]], tuple], read_options: ReadOptions = AS_FOUND
) -> Dialect:
    """Split the first lines by each separator in turn, and take the first of those whose rows have the most merit."""
    encoding = read_options.encoding or encoding_of(path)
    before = (read_options.header_line or 1) - 1
    with path.open(encoding=encoding) as file:
        for _ in islice(file, before):
            pass
        lines = file.readlines(HEAD_CHARACTERS)[:HEAD_ROWS]
        if len(lines) < HEAD_ROWS:
            lines += islice(file, FURTHER_HEAD_LINES)
    lines = [_joined_to_mark(line.removeprefix("\N{BYTE ORDER MARK}")) for line in lines]
    dialects = []
    for separator in separators:
        numbered_rows = list(split_rows(lines, separator, before))
        head = [row for _, row in numbered_rows]
        last_lines = [line for line, _ in numbered_rows]
        dialects.append(Dialect(encoding, separator, head, last_lines))
    return max(dialects, key=lambda dialect: merit(dialect.head))


def _joined_to_mark(line: str) -> str:
    """So that the mark of a comment is no cell of its own where spaces separate, as in NumPy's header."""
    mark = COMMENT.match(line)
    return mark[1] + line[mark.end() :] if mark else line


def read_text(file: File, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    """Notes on the file's layout, and its blocks, in which every cell is text."""
    dialect = sniff(file.path, SEPARATORS, _merit_as_table, read_options)
    layout = find_layout(dialect.head, read_options, file.name)
    if not read_options.encoding and not dialect.encoding.lower().startswith(("utf", "ascii")):
        _check_western([layout.header, *dialect.head[layout.first :]], file.name)
        layout.notes.append(f"Read as Windows-1252. If any text is garbled, pass {spelled('encoding')}.")
    body = Body(layout, file.name, is_chosen=bool(read_options.header_line))
    return layout.notes, body.data(_blocks(file, dialect, body), is_live=bool(file.later))


def _check_western(rows: list[Row], source: str) -> None:
    """A few names are too little to tell one Asian encoding from another, so none is guessed."""
    if any(GARBLED.search(" ".join(row)) for row in rows):
        raise unknown_encoding(source)


def unknown_encoding(source: str) -> StraddledError:
    return StraddledError(
        f"{source} is not text in the encoding that was expected. Name its own with {spelled('encoding')}, "
        "such as shift_jis, gbk, euc_kr, cp1251 or cp1252."
    )


def _merit_as_table(rows: list[Row]) -> tuple[bool, int, bool, int]:
    """A header that fits counts most, then the most numbers, then rows of one shape, then the fewest columns."""
    width, numbers = table_width(rows)
    lengths = [len(row) for row in rows if is_filled(row) and not is_comment(row)]
    is_regular = width > 1 and lengths.count(width) >= 0.9 * len(lengths)
    whole = [len(row) == width for row in rows]
    headers = (at for at, row in enumerate(rows) if whole[at] and _is_all_words(row))
    header_at = next((at for at in headers if any(whole[at + 1 : at + 3])), None)
    latest = whole[header_at:][-30:]
    heads_the_rest = header_at is not None and 3 * sum(latest) > len(latest)
    # Without numbers to show that a split is right, no other separator may be left in the header.
    is_all_text = is_regular and not set("".join(rows[header_at or 0])) & set(",;\t")
    header_fits = heads_the_rest and width > 1 and (is_all_text or numbers > sum(whole) / 2)
    return header_fits, numbers, is_regular, -width


def _is_all_words(row: Row) -> bool:
    """The ends may be blank, as an index has no name, and a line may end with the separator."""
    return all(row[1:-1]) and len(filled_cells(row)) > 1 and not any(map(is_number, row))


def encoding_of(path: Path) -> str:
    """ASCII is the same in UTF-8 and Windows-1252, so the evidence is the first stretch that holds anything else."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(1 << 16), b"")
        evidence = next((stretch for stretch in stretches if not stretch.isascii() or 0 in stretch), b"")
        evidence += file.readline(1 << 16)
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


def _blocks(source: File, dialect: Dialect, body: Body) -> Iterator[pa.RecordBatch]:
    layout = body.layout
    separator = dialect.separator
    lines_read = dialect.last_lines[layout.first - 1] if layout.first else 0
    # Each column of a block has a fixed cost, so a wide table gets longer blocks.
    size = max(BLOCK_CHARACTERS, CHARACTERS_PER_COLUMN * len(layout.names))
    with source.path.open(encoding=dialect.encoding) as file:
        for _ in range(lines_read):
            file.readline()
        encoding = "utf-8" if dialect.encoding == "ascii" else dialect.encoding  # as the first rows do not tell
        later = (rows.decode(encoding).replace("\r\n", "\n") for rows in source.later or ())
        for text in chain(iter(lambda: _whole_rows(file, size), ""), later):
            text = text.removesuffix("\x1a")  # with which DOS ends a file
            text = text.replace("\N{BYTE ORDER MARK}", "")  # with which each appended export may begin
            content = text.encode()
            block = None
            if separator != RUNS and not _ends_in_quotation(text):
                with suppress(pa.ArrowInvalid):
                    block = _regular(content, separator, layout.names)
            if block is None:
                rows = split_rows(io.StringIO(text), separator, lines_read, strict=True)
                block = body.block(rows)
            line_count = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))  # 4x as fast as count
            if '"' in text and len(block) < line_count:
                _check_quotations(block, _delimiter(separator), text, lines_read)
            lines_read += line_count
            del text, content  # or they would stay in memory while the block is used
            yield block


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


def _regular(content: bytes, separator: str, names: list[str]) -> pa.RecordBatch:
    piece = max(1 << 20, 2000 * len(names))  # parsing is a third faster in pieces that stay in the cache
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=piece, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return pa.record_batch([column.combine_chunks() for column in table.columns], names=names)
