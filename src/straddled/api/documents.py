"""The documents of a hashing call, from a path, a DataFrame or a list."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import unknown
from ..features.columns import find_column
from ..hashing.texts import listed
from ..io.documents import Documents, read_documents
from ..reports.console import Console


def load_documents(
    data: Any, text: str, console: Console, ids: str | None = None, label: str | None = None
) -> Documents:
    """`text`, `ids` and `label` name columns. Says what was skipped."""
    if isinstance(data, str | PathLike):
        documents = read_documents(Path(data).expanduser(), text, ids or "", label or "")
        console.echo(*documents.notes)
        return documents
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame({text: listed(data)})
    texts = listed(_column(frame, text))
    names = _cells(frame, ids) if ids else None
    labels = [cell.casefold() for cell in _cells(frame, label)] if label else [""] * len(texts)
    return Documents("texts", texts, names, labels)


def paths_among(*sources: Any) -> list[Path]:
    return [Path(source).expanduser() for source in sources if isinstance(source, str | PathLike)]


def _column(frame: pd.DataFrame, wanted: str) -> pd.Series:
    names = [str(name) for name in frame.columns]
    found = find_column(str(wanted), names)
    if found is None:
        raise unknown("column", str(wanted), names)
    return frame.iloc[:, names.index(found)]


def _cells(frame: pd.DataFrame, wanted: str) -> list[str]:
    """As a file would hold them: a whole number has no decimals, even in a column with blanks."""
    cells = _column(frame, wanted).convert_dtypes()
    return ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
