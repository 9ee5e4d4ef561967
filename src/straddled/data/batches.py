"""Tensors, DataLoaders and tf.data sets as arrays. They are known by their methods, so no framework is imported."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..core.errors import StraddledError
from ..core.memory import check_size, require_memory

ENDLESS = -1  # the cardinality of a tf.data set that repeats


def are_batches(source: Any) -> bool:
    """A loader, a tf.data set, a framework's data set, a generator, or a pair of examples and their labels."""
    if isinstance(source, tuple):
        return len(source) == 2 and getattr(source[0], "ndim", 0) > 1
    is_framework_data = any(kind.__module__.startswith(("torch.utils.data", "keras.")) for kind in type(source).mro())
    return isinstance(source, Iterator) or hasattr(source, "element_spec") or is_framework_data


def read_batches(source: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """All the examples, and whatever comes second in each batch."""
    if hasattr(source, "cardinality") and source.cardinality() == ENDLESS:
        raise StraddledError("The data repeats without end. Leave out its repeat(), or use take().")
    batches = []
    count = 0
    try:
        for parts in _batches(source):
            batches.append(parts)
            count += len(parts[0])
            check_size("The data", count, parts[0][0].size)
            require_memory(2 * count * sum(part[0].nbytes for part in parts), "Holding the batches", "Use fewer.")
        inputs, *others = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    except (TypeError, ValueError, IndexError) as error:
        cause = error if batches else "It gave none."
        raise StraddledError(f"The data must give batches of examples, all of one shape. {cause}") from error
    return inputs, others[0] if others else None


def as_numpy(values: Any) -> np.ndarray:
    if not hasattr(values, "detach"):
        return np.asarray(values)
    is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
    return np.asarray((values.float() if is_half else values).detach().cpu())


def _batches(source: Any) -> Iterator[list[np.ndarray]]:
    is_indexed = hasattr(source, "__getitem__") and hasattr(source, "__len__")
    items: Iterable[Any] = map(source.__getitem__, range(len(source))) if is_indexed else source
    has_single_examples = is_indexed and not hasattr(source, "on_epoch_end")  # PyTorch's Dataset, and not Keras's
    if isinstance(source, tuple):
        items, has_single_examples = [source], False
    for item in items:
        parts = [as_numpy(part) for part in parts_of(item)]
        is_single = has_single_examples or parts[0].ndim == 1 or parts[-1].ndim == 0
        yield [part[None] for part in parts] if is_single else parts


def parts_of(batch: Any) -> list[Any]:
    """The examples, and any second part. Of a dict, they are its largest array."""
    if isinstance(batch, Mapping):
        arrays = [part for part in batch.values() if hasattr(part, "shape")]
        batch = max(arrays, key=lambda part: math.prod(part.shape))
    return list(batch[:2]) if isinstance(batch, tuple | list) else [batch]
