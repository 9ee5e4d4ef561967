"""Finding a served request whose columns were shifted before it reached the model.

MLflow parses a CSV request with pandas. Where the rows have one cell more than the header, as after a trailing comma,
pandas takes the first cell for the index, and puts every other under the name to its left. The model never sees the
text, so it goes by the traces: an index that nobody set, a last column left blank, and values that fit far better one
column to the right.
"""

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from .model import Model

JUDGED_ROWS = 100
FEWEST_TELLING_COLUMNS = 4  # with fewer, a true anomaly can look like a shift


def check_not_shifted(model: Model, frame: pd.DataFrame) -> None:
    if _is_shifted(model, frame):
        raise StraddledError(
            "The values seem to stand one column to the left of their names, as they do when each line of a CSV ends "
            "with a comma and its header does not. Give every line as many cells as the header."
        )


def _is_shifted(model: Model, frame: pd.DataFrame) -> bool:
    """`frame` has the model's columns, in order. Any other is a clock's, whose times cannot be read if shifted."""
    if frame.empty or frame.index.name is not None or frame.shape[1] != len(model.columns):
        return False
    is_blank = frame.isna().all().to_numpy()
    if frame.index.dtype.kind == "f" and is_blank.any():  # measurements in the index, whatever the columns' order
        return True
    has_own_index = not frame.index.equals(pd.RangeIndex(len(frame)))
    traces = [has_own_index, is_blank[-1]]
    is_suspect = any(traces) if len(is_blank) >= FEWEST_TELLING_COLUMNS else all(traces)
    if not is_suspect:
        return False

    # The same values in both places, with one column blank either way.
    cells = frame.head(JUDGED_ROWS).to_numpy(object)[:, :-1]
    blanks = np.full((len(cells), 1), np.nan)
    as_given = _median_score(model, np.hstack([cells, blanks]))
    moved_right = _median_score(model, np.hstack([blanks, cells]))
    return as_given > model.threshold() and moved_right < as_given / 2


def _median_score(model: Model, cells: np.ndarray) -> float:
    """NaN if the cells cannot be scored."""
    try:
        scores = model.assess(pd.DataFrame(cells, columns=model.columns).infer_objects()).score
    except StraddledError:
        return np.nan
    scores = scores[~np.isnan(scores)]
    return float(np.median(scores)) if len(scores) else np.nan
