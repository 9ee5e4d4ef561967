"""What a study searches: ranges of initialisers' options, and of the learning rate, the widths and the variants."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optuna import Trial
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..core.errors import StraddledError, unknown
from ..core.options import Option, option_named, options_of
from ..initializers.registry import lookup, names, resolve
from ..training.config import TrainingConfig
from ..training.variants import DENSE_ONLY, Variants

STRADDLED_OPTIONS = {"scaled": ("gain", "scaling"), "stochastic": ("shuffle", "noise")}
SPACES = (*STRADDLED_OPTIONS, "straddling", "initializers", "training", "regularizers")
SWITCH = "_on"
TRAINING = "training"
TRAINING_OPTIONS = {
    "learning_rate": options_of(TrainingConfig)["learning_rate"],
    "width": Option("width", int, 64, "Of every hidden layer but the code.", at_least=1),
    **options_of(Variants),
}


@dataclass(frozen=True)
class Space:
    """A parameter is named `owner.option`, where the owner is an initialiser or `training`."""

    initializers: tuple[str, ...]
    ranges: dict[str, BaseDistribution]

    def suggest(self, trial: Trial) -> dict[str, Any]:
        chosen = self.initializers[0]
        if len(self.initializers) > 1:
            chosen = str(trial.suggest_categorical("initializer", self.initializers))
        values: dict[str, Any] = {"initializer": chosen}
        for key, found in self.ranges.items():
            if _owner(key) in (chosen, TRAINING):
                on = not _has_switch(found) or trial.suggest_categorical(key + SWITCH, [False, True])
                values[key] = _suggest(trial, key, found) if on else 0.0
        return values

    def openings(self, base: TrainingConfig) -> list[dict[str, Any] | None]:
        """The first trials: the paper's Straddled, then each other initialiser or else each option changed alone.

        Good points tend to lie next to the defaults, which random trials in several dimensions seldom come near.
        The first is None if the space does not hold it.
        """
        starts = {name: self._defaults(name, base) for name in self.initializers}
        points = [starts.pop("straddled", None), *filter(None, starts.values())]
        if len(self.initializers) == 1 and (centre := points[-1]):
            points += [
                centre | {key: value} for key, found in self.ranges.items() for value in _neighbours(found, centre[key])
            ]
        switched = [key for key, found in self.ranges.items() if _has_switch(found)]
        return [
            point and point | {key + SWITCH: point[key] > 0 for key in switched if key in point} for point in points
        ]

    def _defaults(self, name: str, base: TrainingConfig) -> dict[str, Any] | None:
        defaults = {f"{name}.{key}": found.default for key, found in options_of(lookup(name)).items()}
        defaults |= {f"{TRAINING}.{key}": getattr(base, key, max(base.layers)) for key in TRAINING_OPTIONS}
        values = {key: defaults[key] for key in self.ranges if key in defaults}
        inside = all(_holds(self.ranges[key], value) for key, value in values.items())
        return {"initializer": name, **values} if inside else None

    @property
    def training_extremes(self) -> dict[str, Sequence[Any]]:
        """For each setting of the training that it searches, the choices or the range's ends."""
        ranges: dict[str, Any] = {key: found for key, found in self.ranges.items() if _owner(key) == TRAINING}
        return {key: getattr(found, "choices", None) or (found.low, found.high) for key, found in ranges.items()}

    def without(self, unfit: set[str]) -> "Space":
        ranges = {key: found for key, found in self.ranges.items() if _owner(key) not in unfit}
        return Space(tuple(name for name in self.initializers if name not in unfit), ranges)

    def __str__(self) -> str:
        return "; ".join(
            [",".join(self.initializers), *(f"{key} {_shown(found)}" for key, found in self.ranges.items())]
        )


def apply(base: TrainingConfig, values: Mapping[str, Any]) -> TrainingConfig:
    """The recipe for a point of a space."""
    chosen = values["initializer"]
    own, training = (
        {key.partition(".")[2]: v for key, v in values.items() if _owner(key) == o} for o in (chosen, TRAINING)
    )
    layers = base.layers
    if (width := training.pop("width", max(layers))) != max(layers):
        code = None if base.architecture == "classifier" else base.dense(1).encoder_depth - 1
        layers = tuple(old if at == code else width for at, old in enumerate(layers))
    return replace(base, initializer=resolve(chosen, **own), layers=layers, **training)


def space_for(name: str, base: TrainingConfig) -> Space:
    if name not in SPACES:
        if not Path(name).is_file():
            raise unknown("space or file", name, SPACES)
        return _from_file(Path(name), base)
    if name == "regularizers":
        usable = {
            key: o for key, o in options_of(Variants).items() if base.architecture == "dense" or key not in DENSE_ONLY
        }
        return Space(
            ("straddled",), {f"{TRAINING}.{key}": _between(o, *o.search) for key, o in usable.items() if o.search}
        )
    owners = tuple(names()) if name == "initializers" else ("straddled",)
    ranges = {
        f"{owner}.{key}": declared
        for owner in owners
        for key, option in options_of(lookup(owner)).items()
        if key in STRADDLED_OPTIONS.get(name, [key]) and (declared := _declared(option))
    }
    if name == TRAINING:
        ranges["training.learning_rate"] = FloatDistribution(base.learning_rate / 10, base.learning_rate * 30, log=True)
        low = max(max(base.layers) // 2, _narrowest(base))
        ranges["training.width"] = IntDistribution(min(low, max(base.layers)), 4 * max(base.layers), log=True)
    return Space(owners, ranges)


def _narrowest(base: TrainingConfig) -> int:
    """A hidden layer must stay wider than the code, or it would become the code."""
    return 1 if base.architecture == "classifier" else min(base.layers) + 1


def _declared(option: Option) -> BaseDistribution | None:
    if option.search:
        return _between(option, *option.search, log=option.log)
    return CategoricalDistribution(option.choices) if option.choices else None


def _between(option: Option, low: Any, high: Any, log: bool = False) -> BaseDistribution:
    for end in (low, high):
        option.check(end)
    return (IntDistribution if option.kind is int else FloatDistribution)(low, high, log=log)


def _from_file(path: Path, base: TrainingConfig) -> Space:
    """A TOML table for each initialiser, and one named training; each key is a list, or low, high and log."""
    ranges = {}
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for owner, table in tables.items():
            cls = None if owner == TRAINING else lookup(owner)
            for key, given in table.items():
                if cls is None and key not in TRAINING_OPTIONS:
                    raise unknown("training option", key, TRAINING_OPTIONS)
                option = option_named(cls, key) if cls else TRAINING_OPTIONS[key]
                option = replace(option, at_least=_narrowest(base)) if (owner, key) == (TRAINING, "width") else option
                if isinstance(given, dict):
                    ranges[f"{owner}.{key}"] = _between(option, **given)
                else:
                    choices = given if isinstance(given, list) else [given]
                    ranges[f"{owner}.{key}"] = CategoricalDistribution([option.parse(str(each)) for each in choices])
    except (ValueError, TypeError, AttributeError) as error:
        raise StraddledError(
            f"{path.name} is no space: {str(error).rstrip('.')}. Write TOML such as [straddled] and, below it, "
            "gain = {low = 0.5, high = 2.0} or gain = [1, 2]."
        ) from error
    return Space(tuple(owner for owner in tables if owner != TRAINING) or ("straddled",), ranges)


def _owner(key: str) -> str:
    return key.partition(".")[0]


def _suggest(trial: Trial, key: str, found: Any) -> Any:
    if isinstance(found, CategoricalDistribution):
        return trial.suggest_categorical(key, found.choices)
    if isinstance(found, IntDistribution):
        return trial.suggest_int(key, found.low, found.high, log=found.log)
    # Three digits, so that the winner's text form is short and is exactly what was trained.
    return float(f"{trial.suggest_float(key, found.low, found.high, log=found.log):.3g}")


def _has_switch(found: BaseDistribution) -> bool:
    """A range from 0 is an effect that can be off, and sampling would never hit exactly 0."""
    return isinstance(found, FloatDistribution) and found.low == 0


def _neighbours(found: Any, value: Any) -> list[Any]:
    """The other choices, or a quarter of the way to each end."""
    if isinstance(found, CategoricalDistribution):
        return [choice for choice in found.choices if choice != value]
    ends = [end for end in (found.low, found.high) if end != value]
    steps = [value * (end / value) ** 0.25 if found.log else value + (end - value) / 4 for end in ends]
    return list(map(round, steps)) if isinstance(found, IntDistribution) else steps


def _holds(found: Any, value: Any) -> bool:
    return value in found.choices if isinstance(found, CategoricalDistribution) else found.low <= value <= found.high


def _shown(found: Any) -> str:
    if isinstance(found, CategoricalDistribution):
        return str(list(found.choices))
    return f"{found.low:g} to {found.high:g}" + " (log)" * found.log
