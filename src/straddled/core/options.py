"""Dataclass fields as the single source for validation, the text form, help and search ranges."""

import dataclasses
import functools
import math
import numbers
import types
from typing import Any, Literal, get_args, get_origin, get_type_hints

from .errors import StraddledError, unknown
from .spelling import spelled


@dataclasses.dataclass(frozen=True)
class Option:
    """One field of a dataclass: a bool, a number, a Literal, a tuple of numbers, or one of these or None."""

    name: str
    kind: Any
    default: Any
    help: str = ""
    at_least: float = -math.inf
    above: float = -math.inf
    at_most: float = math.inf
    none: str | None = None  # the word that stands for None, such as "full" for a batch size
    or_callable: bool = False  # whether Python callers may pass a function instead
    search: tuple[float, float] | None = None  # the range that studies explore
    log: bool = False  # whether they explore it on a log scale

    @property
    def choices(self) -> tuple[Any, ...]:
        if self.kind is bool:
            return (False, True)
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def rule(self) -> str:
        """The values allowed, in words."""
        if self.choices:
            return "one of " + ", ".join(map(self.format, self.choices))
        nouns = {int: "a whole number", float: "a number", str: "text"}
        bounds = {"at least": self.at_least, "above": self.above, "at most": self.at_most}
        return ", ".join(
            [nouns.get(self.kind, "whole numbers separated by commas")]
            + [f"{words} {bound:.10g}" for words, bound in bounds.items() if math.isfinite(bound)]
            + ([f"or {self.none}"] if self.none else [])
        )

    def format(self, value: Any) -> str:
        if value is None:
            return str(self.none)
        if callable(value):
            return getattr(value, "__qualname__", type(value).__name__)
        if isinstance(value, tuple):
            return ",".join(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    def parse(self, text: str) -> Any:
        word = text.strip().lower()
        if word == self.none:
            return None
        try:
            if self.choices:
                value = {self.format(choice).lower(): choice for choice in self.choices}[word]
            elif get_origin(self.kind) is tuple:
                value = sum(map(_repeated, word.split(",")), ())
            else:
                value = self.kind(text)
        except (KeyError, ValueError):
            raise self._refusal(text) from None
        self.check(value)
        return value

    def check(self, value: Any) -> None:
        if value is None:
            allowed = self.none is not None
        elif callable(value):
            allowed = self.or_callable
        elif self.choices:
            allowed = value in self.choices
        elif get_origin(self.kind) is tuple:
            allowed = isinstance(value, tuple) and bool(value) and all(map(self._in_range, value))
        elif self.kind is str:
            allowed = isinstance(value, str)
        else:
            allowed = self.kind not in (int, float) or self._in_range(value)
        if not allowed:
            raise self._refusal(value)

    def _in_range(self, value: Any) -> bool:
        if not isinstance(value, numbers.Real if self.kind is float else numbers.Integral):
            return False
        number = float(value)
        return math.isfinite(number) and self.at_least <= number <= self.at_most and number > self.above

    def _refusal(self, value: Any) -> StraddledError:
        return StraddledError(f"{spelled(self.name)} must be {self.rule}; got {value!r}.")


def _repeated(text: str) -> tuple[int, ...]:
    """A number, or 64x20 for twenty of 64."""
    number, _, count = text.partition("x")
    if not 0 < int(count or 1) <= 1000:
        raise ValueError(text)
    return (int(number),) * int(count or 1)


def option(default: Any, help: str, **limits: Any) -> Any:
    """A dataclass field with help text and any of `Option`'s bounds and search settings."""
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@functools.cache
def options_of(cls: type) -> dict[str, Option]:
    """The options of a dataclass: those of its fields that have a default."""
    kinds = get_type_hints(cls)
    found = {}
    for field in dataclasses.fields(cls):
        if field.default is not dataclasses.MISSING:
            kind, settings = kinds[field.name], dict(field.metadata)
            if types.NoneType in get_args(kind):
                kind, settings = get_args(kind)[0], {"none": "none", **settings}
            found[field.name] = Option(field.name, kind, field.default, **settings)
    return found


def option_named(cls: type, name: str) -> Option:
    if name not in options_of(cls):
        raise unknown("option", name, options_of(cls))
    return options_of(cls)[name]


def validate(instance: Any) -> None:
    for name, found in options_of(instance.__class__).items():
        found.check(getattr(instance, name))


def as_texts(instance: Any, *, changed_only: bool = False) -> dict[str, str]:
    """Each option's value in the text form that `Option.parse` reads back."""
    return {
        name: found.format(getattr(instance, name))
        for name, found in options_of(instance.__class__).items()
        if not changed_only or getattr(instance, name) != found.default
    }
