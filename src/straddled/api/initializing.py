"""`straddled.draw` and `straddled.initialize`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..adapters.slots import Report
from ..core.errors import StraddledError
from ..core.seeds import stream
from ..initializers.contracts import Initializer, draw_kernels
from ..initializers.registry import resolve
from ..nn.shapes import KernelShape


def draw(name: str | Initializer, shape: Sequence[int], seed: int | None = None, **options: Any) -> np.ndarray:
    """Draw one kernel, with no model and no data.

    Args:
        name: An initializer's name, with any options, as in `"straddled:gain=2"`.
        shape: (*window, inputs, outputs).
        seed: Decides any randomness. None gives another kernel each time.
        **options: The initializer's options, as keywords.

    Returns:
        A float32 array of that shape.

    Example:
        >>> draw("straddled", (3, 2), gain=2).tolist()
        [[2.0, 0.0], [0.0, 2.0], [2.0, 0.0]]
    """
    return draw_kernels(resolve(name, **options), [KernelShape.of(shape)], stream(seed, "weights"))[0]


def initialize(
    model: Any, name: str | Initializer = "straddled", seed: int | None = None, data: Any = None, **options: Any
) -> Report:
    """Initialise a `torch.nn.Module` or a Keras model in place, and report what was set and what was left.

    One seed gives the same weights in both frameworks. A data-driven start takes the training rows
    as `data`, scaled and shaped as the model will see them. On any error the model is left as it was.

    Args:
        model: The model.
        name: An initializer's name, with any options.
        seed: Decides any randomness.
        data: Training examples.
        **options: The initializer's options, as keywords.

    Example:
        ::

            straddled.initialize(model, "pca", data=rows)
    """
    from ..training.initializing import initialize_model

    return initialize_model(model, resolve(name, **options), None if data is None else _examples(data), seed)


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
