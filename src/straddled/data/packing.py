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

    def unpack(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, targets = np.hsplit(rows, [math.prod(self.input_shape)])
        return (
            inputs.reshape(-1, *self.input_shape).astype(np.int64 if self.whole_inputs else np.float32),
            targets.reshape(-1, *self.target_shape).astype(np.int64 if self.whole_targets else np.float32),
        )


def pack(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, Packing]:
    if inputs.ndim < 2 or len(inputs) != len(targets):
        raise StraddledError(
            f"Inputs need a row for each example and targets one entry each; got the shapes {inputs.shape} "
            f"and {targets.shape}."
        )
    whole = [part.dtype.kind in "iu" for part in (inputs, targets)]
    for part, exact in zip((inputs, targets), whole, strict=True):
        if (
            part.dtype.kind not in "biuf"
            or not np.isfinite(part).all()
            or (exact and np.abs(part).max() > LARGEST_EXACT)
        ):
            raise StraddledError(
                f"Inputs and targets must be finite numbers, and whole ones at most {LARGEST_EXACT:,}."
            )
    rows = np.hstack([part.reshape(len(part), -1) for part in (inputs, targets)], dtype=np.float32)
    return rows, Packing(inputs.shape[1:], targets.shape[1:], *whole)
