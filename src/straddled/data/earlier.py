"""A table as release 0.2.0 read it, so that the studies and comparisons of that release are known for what they are."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.spelling import spelled
from ..features.markers import FAINT_ID_NAME, TIME_NAME
from .dataset import Dataset

# By the scale that was stored and the one that the same command takes now, the name that gives the first.
EARLIER_SCALES = {("standard", "robust"): "standard", ("minmax", "minmax_all"): "minmax_each"}


def earlier_scale(stored: str, now: str) -> list[str]:
    """The option that scales as that release did, if the same command now scales otherwise."""
    name = EARLIER_SCALES.get((stored, now))
    return [spelled("scale", name)] if name else []


def earlier_readings(data: Dataset) -> Iterator[tuple[Dataset, list[str]]]:
    """Each data set that it may have made of this table, with the options that give the same now.

    It used no category or boolean, and left out some numbers for their names alone.
    """
    not_numbers = list(data.roles)
    by_name = [name for name in data.columns if FAINT_ID_NAME.match(name) or TIME_NAME.match(name)]
    guesses = [not_numbers, *([*not_numbers, name] for name in by_name), not_numbers + by_name]
    for guess in guesses:
        ignored = [name for name in data.columns if name in guess]
        if len(ignored) < len(data.columns):
            yield _without(data, ignored), [spelled("ignore", _listed(ignored))] if ignored else []


def _without(data: Dataset, ignored: list[str]) -> Dataset:
    if not ignored:
        return data
    is_kept = np.array([name not in ignored for name in data.columns])
    return replace(
        data,
        rows=data.rows[:, is_kept[data.schema.owners]],
        columns=tuple(name for name in data.columns if name not in ignored),
        roles={},
        validation=data.validation and _without(data.validation, ignored),
    )


def _listed(names: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
