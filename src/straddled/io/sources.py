"""From what a user names (files, folders, globs, archives, standard input) to plain files."""

import bz2
import glob
import gzip
import lzma
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa

from ..core.errors import StraddledError
from .files import scratch_folder
from .pipes import Pipe

Paths = str | PathLike | Sequence[str | PathLike]
STANDARD_INPUT = Path("-")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
ARRAYS = (".npy", ".npz")
IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
# What a folder or an archive is searched for: the first of these groups that it holds.
SOUGHT = (
    (".csv", ".tsv", ".dat", *WORKBOOKS, *PARQUET, *ARRAYS, ".zip", *DECOMPRESSORS, ".txt", ".log", ".data", ".asc"),
    IMAGES,
)
NOTES = re.compile(r"(?i)(readme|licen[cs]e|notes?)\b.*")


class File(NamedTuple):
    path: Path  # of its plain bytes
    name: str  # as the user knows it
    later: Pipe | None = None  # the rows that are still to come


def find_files(source: Paths) -> list[Path]:
    """In the order given, each once. Those of a folder or a glob are in the order of their names."""
    named = [source] if isinstance(source, str | PathLike) else source
    found: dict[Path, Path] = {}
    for each in named:
        for path in _expanded(Path(each).expanduser()):
            found.setdefault(path.resolve(), path)
    return list(found.values())


def is_image(path: PurePath) -> bool:
    return path.suffix.lower() in IMAGES


def _expanded(path: Path) -> list[Path]:
    if path.is_dir():
        return _in_folder(path)
    if path == STANDARD_INPUT or path.exists() or glob.escape(str(path)) == str(path):
        return [path]
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_natural)  # noqa: PTH207
    if not matches:
        raise StraddledError(f"No file matches {path.absolute()}. Check the pattern.")
    return [file for match in matches for file in _expanded(match)]


def _in_folder(folder: Path) -> list[Path]:
    inside = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    results = {name.parent.parent for name in inside if name.name == "MLmodel"} - {Path()}  # our own, perhaps
    names = _sought(name for name in inside if results.isdisjoint(name.parents))
    if not names:
        raise StraddledError(f"{folder} holds no tables or images. Name its files with a pattern, such as '*.out'.")
    at_top = [name for name in names if len(name.parts) == 1 and not is_image(name)]
    return [folder / name for name in at_top or names]


def _sought(names: Iterable[Path]) -> list[Path]:
    """The tables among these, or else the images, whichever are more."""
    visible = [name for name in names if not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)]
    visible = [name for name in visible if not NOTES.fullmatch(name.name)]
    groups = ([name for name in visible if name.suffix.lower() in suffixes] for suffixes in SOUGHT)
    largest = max(groups, key=len)
    return sorted(largest, key=_natural)


def _natural(path: Path) -> list[str]:
    """So that day2 comes before day10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def plain_files(path: Path, is_live: bool = False) -> Iterator[File]:
    """The file, or what it holds. A copy that had to be made lasts until the next is asked for."""
    suffix = path.suffix.lower()
    if path == STANDARD_INPUT and is_live:
        yield from _opened(Pipe(sys.stdin.buffer), "standard input")
    elif path == STANDARD_INPUT:
        yield from _copied(sys.stdin.buffer, "standard input", "")
    elif suffix in DECOMPRESSORS:
        with DECOMPRESSORS[suffix](path) as stream:
            yield from _copied(stream, path.name, Path(path.stem).suffix)
    elif suffix == ".zip":
        yield from _members(path)
    elif path.is_file():
        yield File(path, path.name)
    else:  # a pipe, which can be read only once
        with path.open("rb") as stream:
            yield from _copied(stream, path.name, suffix)


def _members(path: Path) -> Iterator[File]:
    with zipfile.ZipFile(path) as archive:
        members = {Path(member.filename): member for member in archive.infolist() if not member.is_dir()}
        for name in _sought(members) or members:
            with archive.open(members[name]) as stream:
                yield from _copied(stream, f"{path.name}/{name.as_posix()}", name.suffix)


def _opened(pipe: Pipe, name: str) -> Iterator[File]:
    with scratch_folder() as folder:
        with (folder / "table").open("wb") as file:
            pipe.copy_opening(file)
        yield File(folder / "table", name, pipe if pipe.is_open else None)


def _copied(stream: IO[bytes], name: str, suffix: str) -> Iterator[File]:
    with scratch_folder() as folder:
        copy = folder / f"table{suffix}"
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield File(copy, name)
