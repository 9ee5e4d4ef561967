"""The one axis order for kernels: (*window, inputs, outputs)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import StraddledError


@dataclass(frozen=True)
class KernelShape:
    """A dense kernel, or one group of a convolution, with y = xW."""

    inputs: int
    outputs: int
    window: tuple[int, ...] = ()
    stated_fan_in: int | None = None  # where a framework counts it otherwise

    @classmethod
    def of(cls, axes: Sequence[int]) -> "KernelShape":
        if len(axes) < 2 or min(axes) < 1:
            raise StraddledError(f"A kernel's shape is (*window, inputs, outputs), each at least 1, got {tuple(axes)}.")
        *window, inputs, outputs = map(int, axes)
        return cls(inputs, outputs, tuple(window))

    @property
    def axes(self) -> tuple[int, ...]:
        return (*self.window, self.inputs, self.outputs)

    @property
    def fan_in(self) -> int:
        return self.stated_fan_in or math.prod(self.window) * self.inputs

    @property
    def fan_out(self) -> int:
        return math.prod(self.window) * self.outputs

    def at_centre(self, matrix: np.ndarray) -> np.ndarray:
        """A kernel that applies an (inputs, outputs) matrix at the window's centre tap and is zero elsewhere.

        An even window rounds down, which is the tap that "same" padding aligns with the output.
        """
        kernel = np.zeros(self.axes)
        centre = tuple((size - 1) // 2 for size in self.window)
        kernel[centre] = matrix
        return kernel
