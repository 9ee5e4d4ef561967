"""From our arrays to a framework's model. `torch` and `keras` have `export`, `in_own_units`, `called`, `in_shape`."""

from importlib import import_module
from types import ModuleType


def exporter(framework: str) -> ModuleType:
    return import_module(f"{__name__}.{framework}")
