"""The Python calls that reach the frameworks: draw a kernel, initialise a model, export a trained one."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np

from .adapters.chains import set_network
from .adapters.kernels import set_kernels
from .adapters.slots import Report
from .core.errors import StraddledError, require_extra, unknown
from .core.network import Architecture, Network
from .core.seeds import stream
from .core.shapes import KernelShape
from .initializers.contracts import Initializer, Start, build_network, draw_kernels, needs_data
from .initializers.registry import describe, resolve
from .models.model import Model
from .training.loop import train_briefly
from .training.recipe import Recipe

FRAMEWORKS = ("torch", "keras")


def draw(name: str | Start, shape: Sequence[int], seed: int | None = None, **options: Any) -> np.ndarray:
    """One float32 kernel, laid out (*window, inputs, outputs).

    >>> draw("straddled", (3, 2), gain=2).tolist()
    [[2.0, 0.0], [0.0, 2.0], [2.0, 0.0]]
    """
    return draw_kernels(resolve(name, **options), [KernelShape.of(shape)], stream(seed, "weights"))[0]


def initialize(
    model: Any, name: str | Start = "straddled", seed: int | None = None, data: Any = None, **options: Any
) -> Report:
    """Initialise a `torch.nn.Module` or a Keras model in place, and report what was set and what was left.

    One seed gives the same weights in both frameworks. A data-driven start takes the training rows
    as `data`, scaled and shaped as the model will see them. On any error the model is left as it was.
    """
    start, rng = resolve(name, **options), stream(seed, "weights")
    if isinstance(start, Initializer):
        return set_kernels(model, start, rng)
    if data is None and needs_data(start):
        raise StraddledError(f"{describe(start)} starts from the data. Pass the training rows as data=rows.")
    examples = None if data is None else _examples(data)

    def build(architecture: Architecture) -> Network:
        width = architecture.widths[0]
        rows = np.empty((0, width), np.float32) if examples is None else examples.reshape(len(examples), -1)
        if rows.shape[1] != width:
            raise StraddledError(f"The first layer takes {width} values, but each row of data has {rows.shape[1]}.")

        def train(network: Network, epochs: int) -> Network:
            if architecture.widths[-1] != width:
                raise StraddledError(f"{describe(start)} trains an autoencoder: it needs as many outputs as inputs.")
            recipe = Recipe(start, loss="mse", optimizer="adam", learning_rate=0.001, batch_size=64)
            return train_briefly(recipe, rows, rows.mean(axis=0), stream(seed, "start"), network, epochs)

        return build_network(start, architecture, rows, rng, train)

    return set_network(model, describe(start), examples, build)


def export(model: Model, framework: Literal["torch", "keras"]) -> Any:
    """A trained model as a `torch.nn.Module` or a Keras model, from rows to reconstructions in their own units."""
    if framework not in FRAMEWORKS:
        raise unknown("framework", framework, FRAMEWORKS)
    require_extra(framework)
    return import_module(f".adapters.{framework}", __package__).export(model)


def _examples(data: Any) -> np.ndarray:
    try:
        rows = np.ascontiguousarray(data.detach().cpu().float() if hasattr(data, "detach") else data, np.float32)
    except (TypeError, ValueError) as error:
        raise StraddledError(f"data must be an array, tensor or DataFrame of numbers. {error}") from error
    if rows.ndim < 2 or len(rows) < 2:
        raise StraddledError(f"data must hold at least 2 rows, got an array of shape {rows.shape}.")
    if not np.isfinite(rows).all():
        raise StraddledError("data must be finite, but holds NaN or infinity. Fill or drop those rows first.")
    return rows
