"""Other libraries' tables, as pandas' or NumPy's. They are known by their methods, so none is imported."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError

MOST_SPARSE_CELLS = 2_000_000_000


def are_paths(source: object) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(each, str | PathLike) for each in source)
    return isinstance(source, str | PathLike)


def in_pandas_or_numpy(data: Any) -> Any:
    """A polars or Arrow table becomes a DataFrame, and a SciPy sparse matrix an array. Anything else stays."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray):
        return data
    if hasattr(data, "collect_schema"):  # polars, which may be lazy
        data = data.lazy().collect()
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if hasattr(data, "toarray"):
        if np.prod(data.shape, dtype=float) > MOST_SPARSE_CELLS:
            raise StraddledError(
                f"A sparse matrix is made dense, and one of shape {data.shape} has more than "
                f"{MOST_SPARSE_CELLS:,} values. Give it in parts, or with fewer columns."
            )
        return data.toarray()
    return data
