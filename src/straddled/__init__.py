"""Start, compare and ship autoencoders."""

from importlib import import_module
from typing import TYPE_CHECKING

from .adapters.report import Report
from .api.exporting import export
from .api.initializing import draw, initialize
from .core.errors import StraddledError
from .core.options import option
from .initializers.conformance import check_initializer
from .initializers.registry import names, register

__all__ = [
    "Autoencoder",
    "Evaluation",
    "Index",
    "Model",
    "Recalibration",
    "Report",
    "StraddledError",
    "StudyResult",
    "Summary",
    "TrainingResult",
    "add_to_index",
    "build_index",
    "calibrate",
    "check_initializer",
    "compare",
    "draw",
    "evaluate",
    "evaluate_hashing",
    "explore",
    "export",
    "fit_index",
    "initialize",
    "load",
    "load_index",
    "names",
    "option",
    "register",
    "register_model",
    "save_index",
    "search_index",
    "train",
]

# The other names load pandas, scikit-learn or Optuna, which `import straddled` should not wait for.
# Editors and mypy read the imports; Python fetches each name from the same module when it is first used.
if TYPE_CHECKING:
    from .api.calibrating import Recalibration, calibrate
    from .api.comparing import compare
    from .api.evaluating import evaluate
    from .api.exploring import explore
    from .api.hashing import add_to_index, evaluate_hashing, fit_index, search_index
    from .api.registering import register_model
    from .api.training import train
    from .comparison.result import TrainingResult
    from .comparison.summary import Summary
    from .detection.evaluation import Evaluation
    from .detection.model import Model
    from .estimator import Autoencoder
    from .hashing.fitting import build_index
    from .hashing.index import Index
    from .tracking.hashing import save_index
    from .tracking.loading import load, load_index
    from .tuning.result import StudyResult
else:
    _ON_DEMAND = {
        ".api.calibrating": ["Recalibration", "calibrate"],
        ".api.evaluating": ["evaluate"],
        ".detection.evaluation": ["Evaluation"],
        ".api.comparing": ["compare"],
        ".api.exploring": ["explore"],
        ".tuning.result": ["StudyResult"],
        ".api.hashing": ["add_to_index", "evaluate_hashing", "fit_index", "search_index"],
        ".api.registering": ["register_model"],
        ".api.training": ["train"],
        ".comparison.result": ["TrainingResult"],
        ".comparison.summary": ["Summary"],
        ".detection.model": ["Model"],
        ".estimator": ["Autoencoder"],
        ".hashing.fitting": ["build_index"],
        ".hashing.index": ["Index"],
        ".tracking.hashing": ["save_index"],
        ".tracking.loading": ["load", "load_index"],
    }

    def __getattr__(name: str) -> object:
        for module, held in _ON_DEMAND.items():
            if name in held:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
