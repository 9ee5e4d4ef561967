"""A bounded sample of the user's examples, from an array, a tensor, a loader or a tf.data set."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.errors import StraddledError
from ..data.batches import as_numpy, parts_of
from ..nn.probing import Examples

MOST_EXAMPLES = 24_000
MOST_CELLS = 25_000_000
FEWEST_EXAMPLES = 16  # however large each is


def gather(data: Any, rng: np.random.Generator) -> Examples:
    """Of an array, a random sample. Of batches, the first ones. They come in random order."""
    try:
        batches = _batches(data, rng)
        inputs, targets = _joined(batches)
    except (TypeError, ValueError, KeyError, IndexError) as error:
        raise StraddledError(
            f"data must be an array, tensor or DataFrame of numbers, or a loader of batches of those. {error}"
        ) from error
    if inputs.ndim < 2 or len(inputs) < 2:
        raise StraddledError(f"data must hold at least 2 rows, got an array of shape {inputs.shape}.")
    if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
        raise StraddledError("data must be finite, but holds NaN or infinity. Fill or drop those rows first.")
    order = rng.permutation(len(inputs))
    shuffled = inputs[order]
    wanted = shuffled if targets is inputs else targets[order]
    return Examples(shuffled, wanted.reshape(len(order), -1), max(_length(data), len(order)))


def _batches(data: Any, rng: np.random.Generator) -> Iterable[Any]:
    if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) > 1:  # examples, and their labels or targets
        chosen = _chosen(len(data[0]), np.shape(data[0])[1:], rng)
        return [[_rows(part, chosen) for part in data]]
    if hasattr(data, "shape"):
        return [_rows(data, _chosen(data.shape[0], data.shape[1:], rng))]
    if isinstance(data, list | tuple):
        is_batches = data and (hasattr(data[0], "shape") or isinstance(data[0], tuple))
        return data if is_batches and _inputs_and_targets(data[0])[0].ndim > 1 else [np.array(data)]
    if hasattr(data, "__getitem__") and not hasattr(data, "__iter__") and not hasattr(data, "on_epoch_end"):
        return _one_by_one(data, rng)
    return data


def _one_by_one(dataset: Any, rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """A PyTorch Dataset, whose items are single examples."""
    for index in rng.permutation(len(dataset))[:MOST_EXAMPLES].tolist():
        yield [part[None] for part in _inputs_and_targets(dataset[index])]


def _chosen(count: int, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(count, min(count, _most(shape)), replace=False))


def _most(shape: tuple[int, ...]) -> int:
    return min(MOST_EXAMPLES, max(MOST_CELLS // max(math.prod(shape), 1), FEWEST_EXAMPLES))


def _rows(array: Any, chosen: np.ndarray) -> Any:
    if hasattr(array, "iloc"):
        return array.iloc[chosen]
    if isinstance(array, np.ndarray) or hasattr(array, "detach"):  # neither is copied whole
        return array[chosen]
    return np.asarray(array)[chosen]


def _joined(batches: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
    pairs = []
    count = 0
    for batch in batches:
        pairs.append(_inputs_and_targets(batch))
        inputs = pairs[-1][0]
        count += len(inputs)
        if count >= _most(inputs.shape[1:]):
            break
    if not pairs:
        raise ValueError("It is empty.")
    inputs = np.concatenate([inputs for inputs, _ in pairs])
    if all(np.array_equal(*pair) for pair in pairs):
        return inputs, inputs
    return inputs, np.concatenate([targets for _, targets in pairs])


def _inputs_and_targets(batch: Any) -> tuple[np.ndarray, np.ndarray]:
    """A second part of the inputs' shape is what a denoiser should give. Anything else is a label."""
    parts = parts_of(batch)
    inputs = _as_array(parts[0])
    has_targets = len(parts) > 1 and tuple(getattr(parts[1], "shape", ())) == inputs.shape
    return inputs, _as_array(parts[1]) if has_targets else inputs


def _as_array(values: Any) -> np.ndarray:
    return np.asarray(as_numpy(values), np.float32)


def _length(data: Any) -> int:
    """How many examples there are in all, if that is known without reading them."""
    with suppress(TypeError):
        examples: Any = data[0] if isinstance(data, tuple) else data
        return len(examples.dataset if hasattr(examples, "dataset") else examples)
    return 0
