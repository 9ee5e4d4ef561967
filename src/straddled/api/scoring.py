"""What the calls that run a model over a table have in common."""

from os import PathLike
from typing import Any

from ..core.errors import StraddledError
from ..core.options import parse_options
from ..core.spelling import spelled
from ..data.loading import table_of
from ..detection.model import Model
from ..detection.scoring import Scoring
from ..detection.series.model import SeriesModel
from ..detection.series.scoring import LogScoring
from ..features.frames import in_pandas_or_numpy
from ..io.options import CHOSEN_IN_TRAINING, ReadOptions
from ..io.tables import FileTable


def opened(model: Model | str | PathLike) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | PathLike):
        raise StraddledError(
            "Give a dense model that train or load returned, its folder, or a URI such as models:/NAME@champion; "
            f"got a {type(model).__name__}."
        )
    from ..tracking.loading import load

    return load(model)


def scoring_of(model: Model, data: Any, read_options: dict[str, Any], is_live: bool = False) -> Scoring:
    """For any kind of table, read as the call's keywords say."""
    for name in CHOSEN_IN_TRAINING:
        if name in read_options:
            raise StraddledError(f"The model's columns were chosen in training. Leave out {spelled(name)}.")
    [parsed] = parse_options(read_options, ReadOptions)
    options = ReadOptions(**parsed)
    table = table_of(in_pandas_or_numpy(data), options, model.schema, is_live)
    return LogScoring(model, table, options) if isinstance(model, SeriesModel) else Scoring(model, table, options)


def inputs_of(model: Model | str | PathLike, scoring: Scoring) -> list[Any]:
    """The files and folders that a job reads, which its results must not replace."""
    paths = scoring.table.paths if isinstance(scoring.table, FileTable) else []
    return paths if isinstance(model, Model) else [model, *paths]
