"""Start, compare and ship autoencoders."""

from importlib import import_module
from typing import Any

from .api.initializing import draw, export, initialize
from .core.errors import StraddledError
from .core.options import option
from .initializers.conformance import check_initializer
from .initializers.registry import names, register

__all__ = ["StraddledError", "check_initializer", "draw", "export", "initialize", "names", "option", "register"]

# These load pandas or scikit-learn, which `import straddled` should not wait for.
_ON_DEMAND = {
    "Autoencoder": ".estimator",
    "train": ".api.training",
    "compare": ".api.comparing",
    "load": ".tracking.loading",
    "build_index": ".hashing.fitting",
    "load_index": ".tracking.loading",
    "save_index": ".tracking.hashing",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name], __name__), name)
