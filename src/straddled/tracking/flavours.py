"""Models that only a framework can run, in that framework's own MLflow flavour."""

import io
import logging
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from mlflow.models import infer_signature

from ..adapters.exports import exporter
from ..adapters.slots import framework_of, infer
from ..detection.shipping import PackagedModel
from ..io.files import drafted

FORMAT = 1


def save_flavour(packaged: PackagedModel, folder: Path) -> None:
    model = packaged.model
    example = packaged.example
    options = {
        "signature": infer_signature(example, infer(model, example)),
        "input_example": example,
        "metadata": {"straddled_format": FORMAT} | ({"classes": packaged.classes} if packaged.classes else {}),
    }
    with drafted(folder) as draft:
        if framework_of(model) == "keras":
            back_end = import_module("keras").backend.backend()
            # With classes of the user's, it is saved as TensorFlow's graph, which loads without them.
            as_graph = back_end == "tensorflow" and not exporter("keras").loads_anywhere(model)
            with redirect_stdout(io.StringIO()):  # where Keras lists the graph's variables
                _save("keras", model, draft, ["keras", back_end], options | {"save_exported_model": as_graph})
        elif _can_be_traced(model, example):
            _save("pytorch", model, draft, ["torch"], options | {"serialization_format": "pt2"})
        else:
            _save_with_its_classes(model, draft, options)


def _save(flavour: str, model: Any, folder: Path, packages: list[str], options: dict[str, Any]) -> None:
    # Without a local part such as +cpu, which no index has.
    requirements = [f"{name}=={version(name).partition('+')[0]}" for name in ("mlflow", *packages)]
    import_module(f"mlflow.{flavour}").save_model(model, str(folder), pip_requirements=requirements, **options)


def _can_be_traced(model: Any, example: np.ndarray) -> bool:
    """PyTorch's own format is a traced graph, which cannot hold a branch on the data."""
    import torch

    with ExitStack() as quiet:
        quiet.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.CRITICAL)
        quiet.enter_context(redirect_stderr(io.StringIO()))
        try:
            torch.export.export(model, (torch.tensor(example),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
        except Exception:  # of many kinds, from within the user's code
            return False
    return True


def _save_with_its_classes(model: Any, folder: Path, options: dict[str, Any]) -> None:
    """As a pickle that holds the classes themselves, so that it loads without their modules."""
    names = {type(layer).__module__ for layer in model.modules()}
    foreign = {name for name in names if name.partition(".")[0] != "torch" and name in sys.modules}
    if any(isinstance(layer, exporter("torch").Called) for layer in model.modules()):  # which calls it by our code
        options = options | {"code_paths": [str(Path(__file__).parents[1])]}
    with ExitStack() as by_value:
        for name in foreign - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            by_value.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _save("pytorch", model, folder, ["torch", "cloudpickle"], options | {"serialization_format": "pickle"})
