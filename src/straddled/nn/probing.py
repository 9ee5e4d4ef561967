"""A framework's model as the mathematics sees it: the layers that one pass calls, and passes that can be probed.

Every array has the examples first and the channels last, whatever the framework's own order.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

# A linear layer is dense or convolutional. An opaque one, such as a recurrent or a frozen layer, is never set by rule.
Kind = Literal["linear", "norm", "dropout", "opaque"]
Slope = Callable[[Any, Any], Any]  # a loss's gradient in the outputs, from them and the targets, in plain arithmetic


@dataclass(frozen=True, eq=False)
class Weight:
    """One of a model's arrays, read and written in our axis order."""

    name: str
    variable: Any  # the framework's object, whose identity shows ties
    trainable: bool
    read: Callable[[], np.ndarray]
    write: Callable[[np.ndarray], None]


Notes = dict[Weight, str]  # what was done to each weight that has been set


@dataclass(frozen=True)
class Window:
    """How a convolution slides, along each axis. A dense layer has no axes."""

    sizes: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    dilations: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()  # before the first input; if transposed, cut off before the first output
    transposed: bool = False
    groups: int = 1


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a layer. A shape is that of one example."""

    kind: Kind
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...] = ()
    kernel: Weight | None = None  # (*window, inputs, outputs), or a norm's scale for each channel
    bias: Weight | None = None
    window: Window = Window()
    statistics: tuple[Weight, Weight] | None = None  # batch normalisation's running mean and variance
    rate: float = 0.0  # the share of its inputs that a dropout drops
    mirrored: bool = False  # whether it uses its kernel the other way round than an earlier call does

    @property
    def width(self) -> int:
        return self.output_shape[-1]

    @property
    def grid(self) -> tuple[int, ...]:
        """The positions at which it gives an output."""
        return self.output_shape[:-1]

    @property
    def fan_in(self) -> int:
        return math.prod(self.window.sizes) * self.input_shape[-1]

    def write(self, kernel: np.ndarray, bias: np.ndarray, note: str) -> Notes:
        """Set whichever of the two it has. A linear layer's kernel may come as (fan in, outputs)."""
        if self.kernel:
            self.kernel.write(kernel.reshape(*self.window.sizes, -1, self.width) if self.kind == "linear" else kernel)
        if self.bias:
            self.bias.write(bias)
        return dict.fromkeys(self.weights, note)

    @property
    def weights(self) -> list[Weight]:
        return [weight for weight in (self.kernel, self.bias) if weight]


@dataclass(frozen=True)
class Probe:
    """What to do in one pass. Calls go by their places in `ProbedModel.calls`."""

    inputs_of: Collection[int] = ()
    outputs_of: Collection[int] = ()
    replace: Mapping[int, np.ndarray] = field(default_factory=dict)  # linear calls' outputs, before any activation
    skip: Collection[int] = ()  # norms and dropouts, which then pass their inputs on
    to_end: bool = True  # otherwise the pass ends as soon as all that is wanted has been seen
    training: bool = True  # for dropout and sampling; batch normalisation always uses its running statistics


class Trace(NamedTuple):
    inputs: dict[int, np.ndarray]
    outputs: dict[int, np.ndarray]
    reconstruction: np.ndarray  # (examples, values); empty if the pass ended early


class ProbedModel(Protocol):
    @property
    def calls(self) -> Sequence[Call]:
        """In the order in which they run."""

    @property
    def parameters(self) -> Sequence[Weight]:
        """Every trainable array, as a vector or as a matrix of (inputs, outputs)."""

    def run(self, examples: np.ndarray, probe: Probe) -> Trace: ...

    def gradients(self, examples: np.ndarray, targets: np.ndarray, slope: Slope) -> list[np.ndarray]:
        """Of a loss in training, for each of `parameters`. The targets are (examples, values)."""


@dataclass(frozen=True, eq=False)
class Examples:
    """What an autoencoder should give back, in random order. The targets are the inputs, unless it denoises."""

    inputs: np.ndarray  # shaped as the model takes them
    targets: np.ndarray  # (examples, values)
    epoch: int  # how many examples all of the user's data has, by which the cost is bounded

    @property
    def denoises(self) -> bool:
        return not np.array_equal(self.inputs[:16].ravel(), self.targets[:16].ravel())

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Examples":
        return Examples(self.inputs[chosen], self.targets[chosen], self.epoch)
