"""How the values of a row, which are in the data's order, are laid out for a model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Layout:
    """`ops` is NumPy, or for tensors `torch` or `keras.ops`."""

    shape: tuple[int, ...]  # of an example, before its channels move
    channels: tuple[int, int] | None = None  # the axis of a batch from which they move, and that to which

    @property
    def taken(self) -> tuple[int, ...]:
        """The shape of an example as the model takes it."""
        return tuple(self.arrange(np.empty((0, *self.shape))).shape[1:])

    def arrange(self, rows: Any, ops: Any = np) -> Any:
        examples = ops.reshape(rows, (-1, *self.shape))
        return ops.moveaxis(examples, *self.channels) if self.channels else examples

    def as_rows(self, examples: Any, ops: Any = np) -> Any:
        """The inverse of `arrange`."""
        if self.channels:
            examples = ops.moveaxis(ops.reshape(examples, (-1, *self.taken)), *reversed(self.channels))
        return ops.reshape(examples, (-1, math.prod(self.shape)))


def layouts(shape: tuple[int, ...], channel_axis: int) -> list[Layout]:
    """As given; with a single channel or without; with the channels where the framework has them; and flat."""
    with_channel = (1, *shape) if channel_axis == 1 else (*shape, 1)
    moved = Layout(shape, (-channel_axis, channel_axis) if len(shape) > 1 else None)
    found = [Layout(shape), Layout(with_channel), moved, Layout(squeezed(shape)), Layout((math.prod(shape),))]
    return list(dict.fromkeys(found))


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size > 1) or (1,)
