"""Cells to times. A date becomes microseconds since 1970, in UTC if it has a zone."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...core.errors import StraddledError
from ...core.spelling import spelled
from ..markers import SECONDS_TO_1990, SECONDS_TO_2050, TICKS
from ..notation import BLANKS

SECOND = 1e6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b"
TIME_OF_DAY = r"^\d{1,2}(?::\d\d|\.\d\d\.\d\d)[\d:.,]*(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?$"
ZONE = r"\d[:.]?\d\d(?: ?[AaPp][Mm])? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
HAS_HOUR = r"\d:\d\d|[ T]\d\d?\.?\d\d"
PACKED = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{4}|\d{6})?"  # such as 202601311200
NUMERAL = r"[+-]?\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?"


class Dates(NamedTuple):
    times: np.ndarray  # NaN for a blank
    has_zone: bool | None  # None if the cells do not tell


def texts_of(cells: pd.Series) -> pd.Series:
    """Trimmed, and empty for a blank."""
    texts = cells.astype("str").fillna("").str.strip().reset_index(drop=True)
    return texts.mask(texts.str.lower().isin([*BLANKS, "nat"]), "")


def all_match(texts: pd.Series, pattern: str) -> bool:
    """Judged by the first few that are not blank."""
    first = texts[texts != ""].head(100)
    return bool(len(first) and first.str.fullmatch(pattern).all())


def ticks_in_a_second(numbers: np.ndarray) -> float:
    """For numbers that count from 1970, or else 0."""
    present = numbers[~np.isnan(numbers)]
    middle = np.median(present) if len(present) else 0
    return next((rate for rate in TICKS.values() if SECONDS_TO_1990 * rate < middle < SECONDS_TO_2050 * rate), 0)


def read_numbers(cells: pd.Series) -> np.ndarray:
    """A duration is read as seconds."""
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)
    texts = texts_of(cells)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)
    _require_all(texts, numbers, "a number, as in training")
    return numbers


def read_dates(cells: pd.Series, day_first: bool) -> Dates:
    """`day_first` decides only where the year comes last, as in 01/02/2026."""
    if cells.dtype.kind == "M":
        stamps = pd.Series(pd.DatetimeIndex(cells))
        return Dates(_microseconds(stamps), stamps.dt.tz is not None)
    texts = texts_of(cells)
    if all_match(texts, NUMERAL) and not all_match(texts, PACKED):
        return _since_1970(texts)
    has_zone = _has_zone(texts)
    tidy = _year_first(texts, day_first)
    tidy = tidy.str.replace(r"(^|[ T])(\d\d?)\.(\d\d)\.(\d\d)\b", r"\1\2:\3:\4", regex=True)
    tidy = tidy.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if all_match(tidy, TIME_OF_DAY):
        tidy = ("1970-01-01 " + tidy).where(tidy != "", "")
    times = _parsed(tidy)
    _require_all(texts, times, "a date or a time, such as 2026-01-31 14:05:00+01:00")
    return Dates(times, has_zone)


def has_year_last(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "Miuf" and all_match(texts_of(cells.head(1000)), YEAR_LAST + ".*")


def is_day_first(cells: pd.Series) -> bool | None:
    """By the reading that is possible, or else the one with the smaller steps. None if the cells do not tell."""
    texts = texts_of(cells)
    days = texts.str.replace(YEAR_LAST + ".*", r"\1/\2/\3", regex=True).unique()
    first, second, year = pd.Series(days).str.extract(YEAR_LAST).dropna().to_numpy(int).T
    if first.max() > 12 or second.max() > 12:
        return bool(first.max() > 12)
    day_first, month_first = (
        np.ptp(372 * year + 31 * month + day) for day, month in ((first, second), (second, first))
    )
    return None if day_first == month_first else bool(day_first < month_first)


def _year_first(texts: pd.Series, day_first: bool) -> pd.Series:
    if not has_year_last(texts):
        return texts
    tidy = texts.str.replace(YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    tidy = tidy.str.replace(r"^([7-9]\d)-", r"19\1-", regex=True).str.replace(r"^(\d\d)-", r"20\1-", regex=True)
    has_no_month = tidy.str.contains(r"^\d{4}-(?:1[3-9]|[2-9]\d)-")
    if has_no_month.any():
        order = "day" if day_first else "month"
        raise StraddledError(
            f"The dates are read with the {order} first, but one is {texts[has_no_month].iloc[0]!r}. "
            "Write them all alike, and best as 2026-01-31."
        )
    return tidy


def _parsed(texts: pd.Series) -> np.ndarray:
    """In the fastest way that fits each: as ISO 8601, in the format of the first that is not, or one by one."""
    times = _microseconds(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of formats that are guessed, and zones that are not known
        for is_last_try in (False, True):
            left = np.flatnonzero(np.isnan(times) & (texts != "").to_numpy())
            if not len(left) or not re.search(r"\d{4}|\d[ -][A-Za-z]{3}", texts.iloc[left[0]]):
                break
            form = "mixed" if is_last_try else guess_datetime_format(texts.iloc[left[0]]) or "mixed"
            times[left] = _microseconds(pd.to_datetime(texts.iloc[left], format=form, errors="coerce", utc=True))
    return times


def _since_1970(texts: pd.Series) -> Dates:
    """As JSON often has dates."""
    numbers = read_numbers(texts)
    rate = ticks_in_a_second(numbers)
    if not rate:
        _require_all(texts, numbers * np.nan, "a date, as in training")
    return Dates(np.rint(numbers * (SECOND / rate)), None)


def _has_zone(texts: pd.Series) -> bool | None:
    present = texts[texts != ""]
    if not len(present):
        return None
    has_zone = present.str.contains(ZONE) & present.str.contains(HAS_HOUR)
    if has_zone.any() and not has_zone.all():
        raise StraddledError(
            f"Some times have a time zone, such as {present[has_zone].iloc[0]!r}, and some have none, such as "
            f"{present[~has_zone].iloc[0]!r}, so their order is not known. Give a zone to all of them, or to none."
        )
    return bool(has_zone.any())


def _microseconds(stamps: pd.Series) -> np.ndarray:
    instants = stamps.dt.tz_convert(None) if stamps.dt.tz else stamps
    values = instants.to_numpy("datetime64[us]")
    return np.where(np.isnat(values), np.nan, values.astype(np.int64))


def _require_all(texts: pd.Series, times: np.ndarray, wanted: str) -> None:
    strays = texts[~np.isfinite(times) & (texts != "").to_numpy()]
    if len(strays):
        raise StraddledError(
            f"Each cell of {spelled('time')} must be {wanted}, but {texts.name!r} has {strays.iloc[0][:40]!r}. "
            "Correct it, or leave it blank."
        )
