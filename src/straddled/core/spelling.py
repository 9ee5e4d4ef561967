"""Messages name an option as their reader writes it: `learning_rate=` in Python, `--learning-rate` in a terminal."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

Interface = Literal["python", "terminal"]
INTERFACE: ContextVar[Interface] = ContextVar("interface", default="python")


@contextmanager
def called_from(interface: Interface) -> Iterator[None]:
    """Within this block, `spelled` writes for that interface."""
    token = INTERFACE.set(interface)
    try:
        yield
    finally:
        INTERFACE.reset(token)


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


def spelled(name: str, value: Any = ...) -> str:
    """An option, with a value if one is given, as the caller would write it.

    >>> spelled("learning_rate"), spelled("scale", "minmax")
    ('learning_rate=', "scale='minmax'")
    >>> with called_from("terminal"):
    ...     spelled("learning_rate"), spelled("layers", (8, 2, 8)), spelled("resume", True)
    ('--learning-rate', '--layers 8,2,8', '--resume')
    """
    if INTERFACE.get() == "python":
        return f"{name}=" if value is ... else f"{name}={value!r}"
    if value is ... or value is True:
        return flag(name)
    if isinstance(value, tuple):
        value = ",".join(map(str, value))
    return f"{flag(name)} {shlex.quote(str(value))}"
