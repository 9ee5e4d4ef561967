"""What a study searches: ranges of initializers' options, and of the learning rate, the widths and the variants."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optuna import Trial
from optuna.distributions import FloatDistribution, IntDistribution

from ..core.errors import StraddledError, unknown
from ..core.options import Option, option_named, options_of
from ..initializers.registry import lookup, names, resolve
from ..training.config import TrainingConfig
from ..training.variants import DENSE_ONLY, Variants
from .ranges import Range, among, as_text, between, declared, has_switch, holds, neighbours, suggest

Point = dict[str, Any]  # the initializer's name under "initializer", and a value for each parameter
STRADDLED_OPTIONS = {"scaled": ("gain", "scaling"), "stochastic": ("shuffle", "noise")}
SPACES = (*STRADDLED_OPTIONS, "straddling", "initializers", "training", "regularizers")
SWITCH = "_on"
TRAINING = "training"
TRAINING_OPTIONS = {
    "learning_rate": options_of(TrainingConfig)["learning_rate"],
    "width": Option("width", int, 64, "Of every hidden layer but the bottleneck.", at_least=1),
    **options_of(Variants),
}


@dataclass(frozen=True)
class Space:
    """A parameter is named `owner.option`, where the owner is an initializer or `training`."""

    initializers: tuple[str, ...]
    ranges: dict[str, Range]
    empty_tables: tuple[str, ...] = ()  # the owners for which a file gave no ranges of its own

    def suggest(self, trial: Trial) -> Point:
        chosen = self.initializers[0]
        if len(self.initializers) > 1:
            chosen = str(trial.suggest_categorical("initializer", self.initializers))
        point: Point = {"initializer": chosen}
        for key, span in self.ranges.items():
            if _owner(key) in (chosen, TRAINING):
                is_on = not has_switch(span) or trial.suggest_categorical(key + SWITCH, [False, True])
                point[key] = suggest(trial, key, span) if is_on else 0.0
        return point

    def openings(self, base: TrainingConfig) -> list[Point | None]:
        """The first trials: the paper's Straddled, then each other initializer or else each option changed alone.

        Good points tend to lie next to the defaults, which random trials in several dimensions seldom come near.
        The first is None if the space does not hold it.
        """
        defaults = {name: self._defaults(name, base) for name in self.initializers}
        points = [defaults.pop("straddled", None)]
        points += [point for point in defaults.values() if point]
        centre = points[-1]
        if centre and len(self.initializers) == 1:
            for key, span in self.ranges.items():
                points += [centre | {key: value} for value in neighbours(span, centre[key])]
        return [self._with_switches(point) if point else None for point in points]

    @property
    def training_ranges(self) -> dict[str, Range]:
        return {key: span for key, span in self.ranges.items() if _owner(key) == TRAINING}

    @property
    def is_one_point(self) -> bool:
        return len(self.initializers) == 1 and not self.ranges

    @property
    def as_written(self) -> "Space":
        """With no ranges for a file's empty tables, which is how version 0.2.0 read and stored it."""
        return replace(self, ranges=self._ranges_without(self.empty_tables))

    def without(self, initializers: Collection[str]) -> "Space":
        kept = tuple(name for name in self.initializers if name not in initializers)
        return replace(self, initializers=kept, ranges=self._ranges_without(initializers))

    def __str__(self) -> str:
        ranges = [f"{key} {as_text(span)}" for key, span in self.ranges.items()]
        return "; ".join([",".join(self.initializers), *ranges])

    def _ranges_without(self, owners: Collection[str]) -> dict[str, Range]:
        return {key: span for key, span in self.ranges.items() if _owner(key) not in owners}

    def _defaults(self, name: str, base: TrainingConfig) -> Point | None:
        """None if one of them lies outside its range."""
        defaults = {f"{name}.{key}": option.default for key, option in options_of(lookup(name)).items()}
        defaults |= {f"{TRAINING}.{key}": getattr(base, key) for key in TRAINING_OPTIONS if key != "width"}
        defaults[f"{TRAINING}.width"] = max(base.layers)
        values = {key: defaults[key] for key in self.ranges if key in defaults}
        if not all(holds(self.ranges[key], value) for key, value in values.items()):
            return None
        return {"initializer": name, **values}

    def _with_switches(self, point: Point) -> Point:
        switched = [key for key, span in self.ranges.items() if key in point and has_switch(span)]
        return point | {key + SWITCH: point[key] > 0 for key in switched}


def apply(base: TrainingConfig, point: Mapping[str, Any]) -> TrainingConfig:
    """The config for a point of a space."""
    chosen = point["initializer"]
    options = _owned(point, chosen)
    for name, option in options_of(lookup(chosen)).items():
        if option.is_tuple and name in options:
            options[name] = option.parse(options[name])
    training = _owned(point, TRAINING)
    width = training.pop("width", max(base.layers))
    return replace(base, initializer=resolve(chosen, **options), layers=_widened(base, width), **training)


def space_for(name: str, base: TrainingConfig) -> Space:
    """One of SPACES, or what a TOML file describes."""
    if name in STRADDLED_OPTIONS:
        ranges = _declared_ranges("straddled")
        return Space(("straddled",), {key: ranges[key] for key in ranges if _option(key) in STRADDLED_OPTIONS[name]})
    if name == "straddling":
        return Space(("straddled",), _declared_ranges("straddled"))
    if name == "training":
        return Space(("straddled",), _declared_ranges("straddled") | _training_ranges(base))
    if name == "regularizers":
        return Space(("straddled",), _regularizer_ranges(base))
    if name == "initializers":
        return Space(tuple(names()), {key: span for owner in names() for key, span in _declared_ranges(owner).items()})
    path = Path(name).expanduser()
    if not path.is_file():
        raise unknown("space or file", name, SPACES)
    try:
        return _from_tables(tomllib.loads(path.read_text(encoding="utf-8-sig")), base)
    except (ValueError, TypeError, AttributeError) as error:
        raise StraddledError(
            f"{path.name} is no space: {str(error).rstrip('.')}. Write TOML such as [straddled] and, below it, "
            "gain = {low = 0.5, high = 2.0} or gain = [1, 2]."
        ) from error


def _from_tables(tables: dict[str, Any], base: TrainingConfig) -> Space:
    """A table for each initializer, and one named training. Each key is a list, or low, high and log."""
    ranges = {}
    for owner, table in tables.items():
        for name, given in table.items():
            option = _training_option(name, base) if owner == TRAINING else option_named(lookup(owner), name)
            if isinstance(given, dict):
                ranges[f"{owner}.{name}"] = between(option, **given)
            else:
                ranges[f"{owner}.{name}"] = among(option, given if isinstance(given, list) else [given])
        if not table:
            ranges |= _training_ranges(base) if owner == TRAINING else _declared_ranges(owner)
    initializers = tuple(owner for owner in tables if owner != TRAINING)
    empty_tables = tuple(owner for owner, table in tables.items() if not table)
    return Space(initializers or ("straddled",), ranges, empty_tables)


def _declared_ranges(initializer: str) -> dict[str, Range]:
    ranges = {f"{initializer}.{name}": declared(option) for name, option in options_of(lookup(initializer)).items()}
    return {key: span for key, span in ranges.items() if span}


def _training_ranges(base: TrainingConfig) -> dict[str, Range]:
    width = max(base.layers)
    narrowest = min(width, max(width // 2, _least_width(base)))
    return {
        "training.learning_rate": FloatDistribution(base.learning_rate / 10, base.learning_rate * 30, log=True),
        "training.width": IntDistribution(narrowest, 4 * width, log=True),
    }


def _regularizer_ranges(base: TrainingConfig) -> dict[str, Range]:
    unfit = () if base.architecture == "dense" else DENSE_ONLY
    options = [option for option in options_of(Variants).values() if option.name not in unfit]
    return {f"{TRAINING}.{option.name}": between(option, *option.search) for option in options if option.search}


def _training_option(name: str, base: TrainingConfig) -> Option:
    if name not in TRAINING_OPTIONS:
        raise unknown("training option", name, TRAINING_OPTIONS)
    if name == "width":
        return replace(TRAINING_OPTIONS[name], at_least=_least_width(base))
    return TRAINING_OPTIONS[name]


def _least_width(base: TrainingConfig) -> int:
    """A hidden layer must stay wider than the bottleneck, or it would become the bottleneck."""
    return 1 if base.classifies else min(base.layers) + 1


def _widened(base: TrainingConfig, width: int) -> tuple[int, ...]:
    """The layers at that width, but for the bottleneck."""
    if width == max(base.layers):
        return base.layers
    layers = [width] * len(base.layers)
    if not base.classifies:
        bottleneck = base.dense(1).encoder_depth - 1
        layers[bottleneck] = base.layers[bottleneck]
    return tuple(layers)


def _owned(point: Mapping[str, Any], owner: str) -> dict[str, Any]:
    return {_option(key): value for key, value in point.items() if key.startswith(f"{owner}.")}


def _owner(key: str) -> str:
    return key.partition(".")[0]


def _option(key: str) -> str:
    return key.partition(".")[2]
