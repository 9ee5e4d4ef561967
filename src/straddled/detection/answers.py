"""What can be asked of `predict`, and the answers for rows that are all in memory."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.options import Option
from .reasons import reasons_for

if TYPE_CHECKING:
    from .model import Model

ROW_NUMBER = "row_number"  # counted from 1, for the top rows where no index tells which they are
REASONS = Option("reasons", int, 0, at_least=0, at_most=1000)
TOP = Option("top", int, None, at_least=1, none="none")


@dataclass(frozen=True)
class Request:
    """The keywords of `Model.predict` that shape its answers."""

    quantile: float | None = None
    reconstruct: bool = False
    reasons: int = 0
    top: int | None = None

    def __post_init__(self) -> None:
        REASONS.check(self.reasons)
        TOP.check(self.top)


def answers_for(model: "Model", scaled: np.ndarray, request: Request) -> pd.DataFrame:
    """For scaled rows. The index has each row's position."""
    answers = model.predict_scaled(scaled, request.quantile, request.reconstruct)
    if request.top:
        chosen = highest(answers.score.to_numpy(), request.top)
        answers = answers.iloc[chosen]
        scaled = scaled[chosen]
    return with_reasons(model, scaled, answers, request.reasons)


def with_reasons(model: "Model", scaled: np.ndarray, answers: pd.DataFrame, count: int) -> pd.DataFrame:
    """The answers for these rows, with the reasons before the codes."""
    if not count:
        return answers
    has_score = answers.score.notna().to_numpy()
    return spliced(answers, reasons_for(model, np.where(has_score[:, None], scaled, np.nan), count))


def spliced(answers: pd.DataFrame, reasons: pd.DataFrame) -> pd.DataFrame:
    split = list(answers.columns).index("code_0")
    return pd.concat([answers.iloc[:, :split], reasons.set_axis(answers.index), answers.iloc[:, split:]], axis=1)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest scores, highest first, and the earlier of two that tie. NaN is not among them."""
    order = np.argsort(-scores, kind="stable")[:count]
    return order[~np.isnan(scores[order])]
