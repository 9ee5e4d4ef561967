"""The range of one option, as one of Optuna's three distributions."""

from typing import Any

from optuna import Trial
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ..core.options import Option

Range = CategoricalDistribution | FloatDistribution | IntDistribution
STEP = 0.25  # of the way from a value to an end of its range, where its neighbour lies


def declared(option: Option) -> Range | None:
    """What the option itself offers to a study."""
    if option.search:
        low, high = option.search
        return between(option, low, high, option.log)
    return CategoricalDistribution(option.choices) if option.choices else None


def between(option: Option, low: Any, high: Any, log: bool = False) -> Range:
    option.check(low)
    option.check(high)
    if option.kind is int:
        return IntDistribution(low, high, log=log)
    return FloatDistribution(low, high, log=log)


def among(option: Option, choices: list[Any]) -> Range:
    values = [option.parse(choice if isinstance(choice, list) else str(choice)) for choice in choices]
    if option.is_tuple:  # which Optuna cannot store
        values = [option.format(value) for value in values]
    return CategoricalDistribution(values)


def suggest(trial: Trial, key: str, span: Range) -> Any:
    if isinstance(span, CategoricalDistribution):
        return trial.suggest_categorical(key, span.choices)
    if isinstance(span, IntDistribution):
        return trial.suggest_int(key, span.low, span.high, log=span.log)
    value = trial.suggest_float(key, span.low, span.high, log=span.log)
    return float(f"{value:.3g}")  # so that the winner's text form is short, and is exactly what was trained


def has_switch(span: Range) -> bool:
    """A range from 0 is an effect that can be off, and sampling would never hit exactly 0."""
    return isinstance(span, FloatDistribution) and span.low == 0


def holds(span: Range, value: Any) -> bool:
    if isinstance(span, CategoricalDistribution):
        return value in span.choices
    return value is not None and span.low <= value <= span.high


def extremes(span: Range) -> tuple[Any, ...]:
    """The choices, or the two ends."""
    if isinstance(span, CategoricalDistribution):
        return tuple(span.choices)
    return span.low, span.high


def neighbours(span: Range, value: Any) -> list[Any]:
    """The other choices, or a step towards each end."""
    others = [other for other in extremes(span) if other != value]
    if isinstance(span, CategoricalDistribution):
        return others
    if span.log:
        steps = [value * (end / value) ** STEP for end in others]
    else:
        steps = [value + (end - value) * STEP for end in others]
    return [round(step) for step in steps] if isinstance(span, IntDistribution) else steps


def as_text(span: Range) -> str:
    """Stored studies are known by this text, so it must not change."""
    if isinstance(span, CategoricalDistribution):
        return str(list(span.choices))
    text = f"{span.low:g} to {span.high:g}"
    return f"{text} (log)" if span.log else text
