"""Names for initialisers, and their text form `name:key=value:key=value`."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Any, TypeVar

from ..core.errors import StraddledError, unknown
from ..core.options import as_texts, option_named, validate
from .contracts import Initializer, KernelInitializer, NetworkInitializer, TrainedInitializer

ENTRY_POINT_GROUP = "straddled.initializers"
PAPER = (
    "straddled",
    "glorot_uniform",
    "glorot_normal",
    "identity",
    "he_normal",
    "he_uniform",
    "orthogonal",
    "random_normal",
)

Class = TypeVar("Class", bound=type)
_classes: dict[str, type] = {}


def register(name: str) -> Callable[[Class], Class]:
    """Add a class to the registry. It becomes a frozen dataclass, and its fields are its options."""

    def add(cls: Class) -> Class:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in ("paper", "all"):
            raise StraddledError(
                f"A name is lower-case letters, digits and underscores, and not paper or all; got {name!r}."
            )
        taken = _classes.get(name, cls)
        # The same class defined again, as by a notebook cell run twice, is no clash.
        if (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
            raise StraddledError(f"{name!r} is already {taken.__module__}.{taken.__name__}. Choose another name.")
        if not issubclass(cls, (KernelInitializer, NetworkInitializer, TrainedInitializer)):
            raise StraddledError(f"{cls.__name__} needs draw(shape, rng) or build(architecture, rows, rng).")
        if "__dataclass_fields__" not in vars(cls):
            dataclasses.dataclass(frozen=True)(cls)
        _classes[name] = cls
        return cls

    return add


@functools.cache
def _plugins() -> dict[str, Any]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    """Every initialiser's name, installed plugins included, the paper's first."""
    return list(dict.fromkeys([*PAPER, *sorted(_classes), *sorted(_plugins())]))


def lookup(name: str) -> type:
    """The class of that name. A plugin is imported only when asked for, so a broken one harms no other."""
    if name in _plugins():
        try:
            register(name)(_plugins()[name].load())
        except Exception as error:
            raise StraddledError(f"The plugin {name!r} failed to load; mend or uninstall it. {error}") from error
    if name not in _classes:
        raise unknown("initializer", name, names())
    return _classes[name]


def resolve(start: str | Initializer, **options: Any) -> Initializer:
    """An initialiser from its text form, or as given, with any further options set."""
    if isinstance(start, str):
        name, *pairs = (part.strip() for part in start.split(":"))
        cls = lookup(name.lower())
        texts = [pair.partition("=")[::2] for pair in pairs]
        found = cls(**{key.strip(): option_named(cls, key.strip()).parse(text) for key, text in texts})
    else:
        found = start
    if type(found) not in _classes.values():
        raise StraddledError(f"Expected an initializer's name or an instance of a registered class, got {start!r}.")
    for key in options:
        option_named(type(found), key)
    found = dataclasses.replace(found, **options)
    validate(found)
    return found


def resolve_all(given: str | Sequence[str | Initializer]) -> list[Initializer]:
    """The initialisers of a list, or of a text with commas, each once. `paper` and `all` stand for sets."""
    sets: dict[str, Sequence[str | Initializer]] = {"paper": list(PAPER), "all": names()}
    # A name starts with a letter, so a comma before a number lies within an option's value, as in widths=8,4.
    listed = re.split(r",(?!\s*[-+.\d])", given) if isinstance(given, str) else given
    items = [item.strip() if isinstance(item, str) else item for item in listed]
    items = [item for item in items if item != ""]
    if not items:
        raise StraddledError("No initializer was named. `straddled list` shows them.")
    starts = [resolve(name) for item in items for name in sets.get(str(item), [item])]
    return list({describe(start): start for start in starts}.values())


def describe(start: Initializer) -> str:
    """The text form that `resolve` reads back, with only the options that differ from their defaults."""
    name = next(name for name, cls in _classes.items() if cls is type(start))
    return ":".join([name, *(f"{key}={text}" for key, text in as_texts(start, changed_only=True).items())])
