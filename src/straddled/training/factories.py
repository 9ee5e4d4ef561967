"""The functions that make a framework's model, and those that a user names as package.module:function."""

import inspect
import math
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import StraddledError, require_extra, unknown
from ..core.spelling import spelled
from ..data.dataset import Dataset
from .config import ARCHITECTURES, TrainingConfig


def factory_for(config: TrainingConfig, data: Dataset) -> Callable[[], Any]:
    columns = data.packing.input_shape[-1] if data.packing else data.shape[1]
    if not config.is_users:
        return _ours(config, data, columns)
    factory = function_of(config.architecture, "architecture", [*ARCHITECTURES, "package.module:factory"])
    is_model = not isinstance(factory, type) and (hasattr(factory, "state_dict") or hasattr(factory, "weights"))
    if is_model or not callable(factory):
        raise StraddledError(
            f"{spelled('architecture')} takes a function or a class that makes your model, since each run needs "
            f"a new one. It got a {type(factory).__name__}."
        )
    try:
        inspect.signature(factory).bind()
    except TypeError:  # it asks for the number of columns
        return partial(factory, columns)
    return partial(factory)


def function_of(given: Any, option: str, forms: list[str]) -> Any:
    """The function itself, or the one that a text names."""
    if not isinstance(given, str):
        return given
    if ":" not in given:
        raise unknown(option, given, forms)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(given)
    except (ImportError, AttributeError, ValueError) as error:
        raise StraddledError(f"{given} cannot be imported ({error}). Install it, or run from its folder.") from error


def _ours(config: TrainingConfig, data: Dataset, columns: int) -> Callable[[], Any]:
    if config.architecture == "conv" and not data.picture_shape:
        raise StraddledError(
            "conv needs images: mnist, fashion-mnist, a folder of them, or an array of shape (rows, height, width)."
        )
    require_extra("torch")
    from .architectures import ConvolutionalAutoencoder, classifier

    if config.architecture == "classifier":
        return partial(classifier, columns, config.layers, len(data.classes), config.activation)
    colours = math.prod(data.picture_shape[2:])
    return partial(ConvolutionalAutoencoder, colours, config.layers, config.activation, config.output)
