"""`straddled.draw` and `straddled.initialize`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ..adapters.report import Report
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
    model: Any,
    name: str | Initializer | None = None,
    seed: int | None = None,
    data: Any = None,
    *,
    forward: Callable[[Any, Any], Any] | None = None,
    output: Literal["values", "logits"] | None = None,
    **options: Any,
) -> Report:
    """Give a PyTorch or Keras model its first weights, in place.

    With `data` and no name the start is `pca`, which fits any autoencoder to the data. It checks itself on examples
    that it did not fit, and the model keeps its own weights unless the new ones beat them. Device, dtype, mode and
    frozen weights are kept, and after any error the model is as it was.

    Args:
        model: A `torch.nn.Module` or a Keras model. With `data`, it may be lazy or unbuilt.
        name: An initializer's name, with any options, as in `"straddled:gain=2"`.
        seed: Decides any randomness. None gives other weights each time.
        data: Training examples, scaled as the model takes them: an array, a tensor, a DataLoader or a `tf.data` set,
            with labels or without. Pairs of one shape are a denoiser's inputs and targets.
        forward: A function of the model and a batch that gives the reconstruction, where neither the model's own call
            nor its `encoder` and `decoder` do.
        output: `"logits"` if the loss will apply the sigmoid, or `"values"` if not. It matters only for a model with
            no output activation, on data between 0 and 1, where leaving it out gives a warning.
        **options: The initializer's options, as keywords.

    Returns:
        The report: what each weight got, whether the model `changed`, and for `pca` the losses.

    Example:
        >>> from torch import nn
        >>> model = nn.Sequential(nn.Conv1d(1, 8, 4, 2), nn.ReLU(), nn.ConvTranspose1d(8, 1, 4, 2))
        >>> waves = np.sin(np.arange(500)[:, None, None] + np.arange(32) / 4)
        >>> report = initialize(model, data=waves, seed=0)
        >>> report.loss_after < report.loss_before / 10
        True
    """
    from ..adapters.examples import gather
    from ..training.initializing import Request, initialize_model

    if name is None and data is None:
        raise StraddledError(
            "Pass data=examples, to fit the model to them with pca; or name an initializer, such as "
            '"straddled", the paper\'s matrix.'
        )
    if output not in (None, "values", "logits"):
        raise StraddledError(f'output must be "values" or "logits"; got {output!r}.')
    request = Request(resolve(name or "pca", **options), seed, forward=forward, output=output)
    examples = None if data is None else gather(data, request.stream("examples"))
    return initialize_model(model, examples, request)
