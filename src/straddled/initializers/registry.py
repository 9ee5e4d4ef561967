"""Names for initialisers, and their text form `name:key=value:key=value`."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Any, TypeVar, cast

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
    """A decorator that adds an initializer to the registry, so that every call and command takes its name.

    The class defines `draw(shape, rng)`, or for a whole network `build(architecture, rows, rng)` or
    `build_by_training(architecture, train, rng)`. It becomes a frozen dataclass, and its fields are its options.

    Args:
        name: Lower-case letters, digits and underscores.

    Returns:
        The decorator.

    Example:
        ::

            @straddled.register("zeros")
            class Zeros:
                def draw(self, shape, rng):
                    return numpy.zeros(shape.axes)
    """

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
    """List the initializers.

    Returns:
        Their names, installed plugins included, with the paper's eight first.

    Example:
        >>> names()[0]
        'straddled'
    """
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


def resolve(initializer: str | Initializer, **options: Any) -> Initializer:
    """An initialiser from its text form, or as given, with any further options set."""
    if isinstance(initializer, str):
        initializer = _parsed(initializer)
    if type(initializer) not in _classes.values():
        raise StraddledError(
            f"Expected an initializer's name or an instance of a registered class, got {initializer!r}."
        )
    parsed = {key: option_named(type(initializer), key).parse(value) for key, value in options.items()}
    resolved: Initializer = dataclasses.replace(cast(Any, initializer), **parsed)
    validate(resolved)
    return resolved


def _parsed(text: str) -> Any:
    name, *pairs = text.split(":")
    cls = lookup(name.strip().lower())
    options = {}
    for pair in pairs:
        key, _, value = pair.strip().partition("=")
        options[key.strip()] = option_named(cls, key.strip()).parse(value)
    return cls(**options)


def resolve_all(given: str | Sequence[str | Initializer]) -> list[Initializer]:
    """The initialisers of a list, or of a text with commas, each once. `paper` and `all` stand for sets."""
    sets: dict[str, Sequence[str | Initializer]] = {"paper": list(PAPER), "all": names()}
    # A name starts with a letter, so a comma before a number lies within an option's value, as in widths=8,4.
    listed = re.split(r",(?!\s*[-+.\d])", given) if isinstance(given, str) else given
    items = [item.strip() if isinstance(item, str) else item for item in listed]
    items = [item for item in items if item != ""]
    if not items:
        raise StraddledError("No initializer was named. `straddled list` shows them.")
    resolved = [resolve(name) for item in items for name in sets.get(str(item), [item])]
    return list({describe(initializer): initializer for initializer in resolved}.values())


def describe(initializer: Initializer) -> str:
    """The text form that `resolve` reads back, with only the options that differ from their defaults."""
    name = next(name for name, cls in _classes.items() if cls is type(initializer))
    return ":".join([name, *(f"{key}={text}" for key, text in as_texts(initializer, changed_only=True).items())])
