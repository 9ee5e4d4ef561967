"""Supervised examples as plain rows, inputs then targets, so that splits and batches need no second form."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.errors import StraddledError

LARGEST_EXACT = 2**24  # whole numbers up to this survive float32


@dataclass(frozen=True)
class Packing:
    """The shape of one example's inputs and of its targets, and whether each is whole numbers."""

    input_shape: tuple[int, ...]
    target_shape: tuple[int, ...] = ()
    whole_inputs: bool = False
    whole_targets: bool = True

    @property
    def denoises(self) -> bool:
        """Whether each target is another version of its input."""
        return self.input_shape == self.target_shape and not (self.whole_inputs or self.whole_targets)

    def unpack(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, targets = np.hsplit(rows, [math.prod(self.input_shape)])
        input_type = np.int64 if self.whole_inputs else np.float32
        target_type = np.int64 if self.whole_targets else np.float32
        inputs = inputs.reshape(-1, *self.input_shape).astype(input_type)
        targets = targets.reshape(-1, *self.target_shape).astype(target_type)
        return inputs, targets


def pack(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, Packing]:
    if inputs.ndim < 2 or len(inputs) != len(targets):
        raise StraddledError(
            f"Inputs need a row for each example and targets one entry each; got the shapes {inputs.shape} "
            f"and {targets.shape}."
        )
    if not (_fits_float32(inputs) and _fits_float32(targets)):
        raise StraddledError(f"Inputs and targets must be finite numbers, and whole ones at most {LARGEST_EXACT:,}.")
    rows = np.hstack([part.reshape(len(part), -1) for part in (inputs, targets)], dtype=np.float32)
    return rows, Packing(inputs.shape[1:], targets.shape[1:], _is_whole(inputs), _is_whole(targets))


def _is_whole(array: np.ndarray) -> bool:
    return array.dtype.kind in "iu"


def _fits_float32(array: np.ndarray) -> bool:
    if _is_whole(array):
        return bool(np.abs(array).max() <= LARGEST_EXACT)
    return array.dtype.kind in "bf" and bool(np.isfinite(array).all())
