"""Dataclass fields as the single source of an option's checks, text form, help and search range."""

import dataclasses
import functools
import math
import numbers
import types
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin, get_type_hints

from .errors import StraddledError, unknown
from .spelling import spelled

MOST_REPEATS = 1000  # of a number, as in 64x20
NOUNS = {int: "a whole number", float: "a number", str: "text"}


@dataclasses.dataclass(frozen=True)
class Option:
    """One field of a dataclass: a bool, a number, text, a Literal, a tuple of numbers, or one of these or None."""

    name: str
    kind: Any
    default: Any
    help: str = ""
    at_least: float = -math.inf
    above: float = -math.inf
    at_most: float = math.inf
    none: str | None = None  # the word that stands for None, such as "full" for a batch size
    or_callable: bool = False  # whether Python callers may pass a function instead
    repeatable: bool = False  # whether its text is a list, to which giving the option again adds
    search: tuple[float, float] | None = None  # the range that studies explore
    log: bool = False  # whether they explore it on a log scale

    @property
    def choices(self) -> tuple[Any, ...]:
        if self.kind is bool:
            return (False, True)
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def is_tuple(self) -> bool:
        return get_origin(self.kind) is tuple

    @property
    def number_kind(self) -> Any:
        """The type of the value, or of each of a tuple's."""
        return get_args(self.kind)[0] if self.is_tuple else self.kind

    @property
    def rule(self) -> str:
        """The values allowed, in words."""
        if self.choices:
            return "one of " + ", ".join(map(self.format, self.choices))
        if self.is_tuple:
            parts = [f"{'numbers' if self.number_kind is float else 'whole numbers'} separated by commas"]
        else:
            parts = [NOUNS.get(self.kind, "a value")]
        bounds = {"at least": self.at_least, "above": self.above, "at most": self.at_most}
        parts += [f"{words} {bound:.10g}" for words, bound in bounds.items() if math.isfinite(bound)]
        if self.none:
            parts.append(f"or {self.none}")
        return ", ".join(parts)

    def format(self, value: Any) -> str:
        """The text that `parse` reads back."""
        if value is None:
            return str(self.none)
        if callable(value):
            return getattr(value, "__qualname__", type(value).__name__)
        if isinstance(value, tuple):
            return ",".join(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    def parse(self, given: Any) -> Any:
        """The checked value of what a caller gave: its text form, or the value itself, with a list for a tuple."""
        if isinstance(given, str):
            value = self._from_text(given)
        elif self.kind is str and not self.or_callable:
            value = _listed(given)
        elif self.is_tuple and isinstance(given, list):
            value = tuple(given)
        else:
            value = given
        self.check(value)
        return value

    def check(self, value: Any) -> None:
        if value is None:
            allowed = self.none is not None
        elif callable(value):
            allowed = self.or_callable
        elif self.choices:
            allowed = value in self.choices
        elif self.is_tuple:
            allowed = isinstance(value, tuple) and bool(value) and all(map(self._in_range, value))
        elif self.kind is str:
            allowed = isinstance(value, str)
        else:
            allowed = self.kind not in (int, float) or self._in_range(value)
        if not allowed:
            raise self._refusal(value)

    def _from_text(self, text: str) -> Any:
        word = text.strip().lower()
        if word == self.none:
            return None
        try:
            if self.choices:
                return {self.format(choice).lower(): choice for choice in self.choices}[word]
            if self.is_tuple:
                return tuple(number for part in word.split(",") for number in self._repeated(part))
            return self.kind(text)
        except (KeyError, ValueError):
            raise self._refusal(text) from None

    def _repeated(self, text: str) -> list[Any]:
        """A number, or 64x20 for twenty of 64."""
        number, _, repeats = text.partition("x")
        count = int(repeats or 1)
        if not 0 < count <= MOST_REPEATS:
            raise ValueError(text)
        return [self.number_kind(number)] * count

    def _in_range(self, value: Any) -> bool:
        if not isinstance(value, numbers.Real if self.number_kind is float else numbers.Integral):
            return False
        number = float(value)
        return math.isfinite(number) and self.at_least <= number <= self.at_most and number > self.above

    def _refusal(self, value: Any) -> StraddledError:
        return StraddledError(f"{spelled(self.name)} must be {self.rule}; got {value!r}.")


def _listed(given: Any) -> str:
    """Column names or numbers, one or several, as a line of CSV. None is none of them."""
    if given is None:
        return ""
    names = [str(name) for name in given] if hasattr(given, "__iter__") else [str(given)]
    if len(names) == 1:
        return names[0]
    return ", ".join(_quoted(name) if set(name) & set(',"') else name for name in names)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def option(default: Any, help: str, **limits: Any) -> Any:
    """A dataclass field that is also an option: it is checked, has a text form, and can be searched by a study.

    Args:
        default: Its value where none is given.
        help: One sentence for `straddled list` or the command's help.
        **limits: The bounds `at_least`, `above` and `at_most`; `search`, the (low, high) range that studies explore;
            and `log=True` to explore it on a log scale.

    Returns:
        The field, to assign in the body of a class that `register` decorates.

    Example:
        >>> @dataclasses.dataclass
        ... class Scaled:
        ...     gain: float = option(1.0, "Multiplies the weights.", above=0, search=(0.1, 10), log=True)
        >>> Scaled().gain
        1.0
    """
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@functools.cache
def options_of(cls: type) -> dict[str, Option]:
    """The options of a dataclass: those of its fields that have a default."""
    kinds = get_type_hints(cls)
    options = {}
    for field in dataclasses.fields(cls):
        if field.default is dataclasses.MISSING:
            continue
        kind = kinds[field.name]
        settings = dict(field.metadata)
        if types.NoneType in get_args(kind):
            kind = get_args(kind)[0]
            settings.setdefault("none", "none")
        options[field.name] = Option(field.name, kind, field.default, **settings)
    return options


def option_named(cls: type, name: str) -> Option:
    if name not in options_of(cls):
        raise unknown("option", name, options_of(cls))
    return options_of(cls)[name]


def parse_options(given: Mapping[str, Any], *classes: type) -> list[dict[str, Any]]:
    """A call's keywords, parsed, and sorted by the class whose fields they are. One that is nobody's is refused."""
    known = [name for cls in classes for name in options_of(cls)]
    for name in given:
        if name not in known:
            raise unknown("option", name, known)
    return [
        {name: option.parse(given[name]) for name, option in options_of(cls).items() if name in given}
        for cls in classes
    ]


def validate(instance: Any) -> None:
    for name, option in options_of(instance.__class__).items():
        option.check(getattr(instance, name))


def as_texts(instance: Any, *, changed_only: bool = False) -> dict[str, str]:
    """Each option's value in the text form that `Option.parse` reads back."""
    return {
        name: option.format(getattr(instance, name))
        for name, option in options_of(instance.__class__).items()
        if not changed_only or getattr(instance, name) != option.default
    }
