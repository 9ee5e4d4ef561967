"""Columns that only tell rows apart: times, counters, identifiers and free text.

Values decide. A name only tips a case that the values leave open.
"""

import re
from collections import Counter

import numpy as np

from .notation import DATE_OR_TIME

TIME = "a time"
COUNTER = "a row counter"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text"
EMPTY = "empty"

ID_NAME = re.compile(r"(?i:(.*[\W_])?id|idx|index|row|key|#|unnamed(_|: )0|__index_level_0__)$|.*[a-z](Id|ID)$")
FAINT_ID_NAME = re.compile(r"(?i)id[\W_].*|.*id$")  # as is that of ID_FAN_RPM, or of lipid
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(time|timestamp|date|datetime|epoch|unixtime|elapsed|uptime|t|ts)([\W_].*)?$")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_IN_WORDS = re.compile(rf"(?i)([a-z]+,? )?(\d+[ /-]?{MONTH}\b|{MONTH}[ /-]+\d)|(19|20)\d\d-[qw]?\d\d?$")
DOTTED_ADDRESS = re.compile(r"\d+(\.\d+){3}")
SECONDS_TO_1990 = 6.3e8
SECONDS_TO_2050 = 2.5e9
TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
FEWEST_ROWS = 3  # of a level that is stored. A rarer one would give away its rows.
SENTENCE = 5  # words


def number_marker(name: str, values: np.ndarray) -> str | None:
    """What these numbers are, if they are no measurement."""
    values = values[~np.isnan(values)].astype(float)
    if len(values) < 5 or not np.isfinite(values).all() or not np.ptp(values):
        return None
    steps = np.diff(values)
    in_order = bool((steps >= 0).all() or (steps <= 0).all())
    if _is_time(name, values, steps, in_order):
        return TIME
    if (values != np.round(values)).any():
        return TIME if in_order and _are_even(steps, within=0.2) else None
    all_differ = len(np.unique(values)) == len(values)
    counts_in_any_order = all_differ and np.ptp(values) == len(values) - 1
    if counts_in_any_order or _are_even(steps, within=0):
        return COUNTER
    are_like_keys = all_differ and (in_order or values.min() >= 1e5)
    if ID_NAME.match(name) or (are_like_keys and FAINT_ID_NAME.match(name)):
        return IDENTIFIER
    return None


def text_marker(name: str, levels: Counter[str], rare_rows: int) -> str | None:
    """What these texts are, if they are no category. `rare_rows` have a level that is too rare to store."""
    rare_share = rare_rows / levels.total()
    is_doubtful = rare_share > 0.1 or 2 * rare_rows >= len(levels)
    words = np.mean([len(text.split()) for text in levels])
    if is_doubtful and words >= SENTENCE:
        return FREE_TEXT
    if rare_share > 0.5 or (is_doubtful and ID_NAME.match(name)):
        return IDENTIFIER
    return None


def is_date_or_time(text: str) -> bool:
    return bool((DATE_OR_TIME.match(text) or DATE_IN_WORDS.match(text)) and not DOTTED_ADDRESS.match(text))


def _is_time(name: str, values: np.ndarray, steps: np.ndarray, in_order: bool) -> bool:
    """A time runs on, or counts from 1970. A duration or a temperature named T does neither."""
    if not TIME_NAME.match(name):
        return in_order and values.min() > SECONDS_TO_1990
    return in_order or _are_even(steps, within=0.2) or _counts_from_1970(name, values)


def _counts_from_1970(name: str, values: np.ndarray) -> bool:
    """In the unit that the name ends with, or else in any."""
    unit = re.split(r"[\W_]+", name.lower().rstrip(")]"))[-1]
    rates = [TICKS[unit]] if unit in TICKS else list(TICKS.values())
    return any(SECONDS_TO_1990 * rate < values.min() and values.max() < SECONDS_TO_2050 * rate for rate in rates)


def _are_even(steps: np.ndarray, within: float) -> bool:
    """Allowing for a few gaps or restarts, and for jitter of this share of a step."""
    usual = np.median(steps)
    return bool(usual != 0 and np.mean(np.abs(steps - usual) <= within * abs(usual)) > 0.9)
