"""What every adapter offers: a model's weights in the one axis order."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ..core.errors import StraddledError
from ..nn.shapes import KernelShape


@dataclass(frozen=True, eq=False)
class Weight:
    """One of a model's arrays, read and written in our axis order."""

    name: str
    variable: Any  # the framework's object, whose identity shows ties
    trainable: bool
    read: Callable[[], np.ndarray]
    write: Callable[[np.ndarray], None]


@dataclass(frozen=True, eq=False)
class Slot:
    """A layer that an initialiser can serve. Its kernel is (*window, inputs, groups x outputs)."""

    layer: Any
    shape: KernelShape  # of one group
    kernel: Weight
    bias: Weight | None = None
    groups: int = 1
    dense: bool = False


class Adapter(Protocol):
    def on_cpu(self, model: Any) -> Any: ...

    def slots(self, model: Any) -> list[Slot]:
        """The layers that can be set, in order. Refuses, by name, one that cannot be set yet."""

    def variables(self, model: Any) -> dict[str, tuple[Any, str]]:
        """Every weight by name, with its object and its layer's type."""

    def trace(self, model: Any, layers: list[Any], rows: np.ndarray) -> tuple[list[tuple[Any, np.ndarray]], list[Any]]:
        """Run the model for inference. Returns each call of these layers with its input, and the outputs."""

    def infer(self, model: Any, inputs: np.ndarray) -> np.ndarray: ...

    def state(self, model: Any) -> dict[str, np.ndarray]:
        """A copy of all that `restore` needs to bring a fresh model to this one's state."""

    def restore(self, model: Any, state: dict[str, np.ndarray]) -> None: ...


def framework_of(model: Any) -> str:
    # Keras comes first, because on its PyTorch backend a Keras layer is also a torch module.
    if "keras" in sys.modules and isinstance(model, sys.modules["keras"].Layer):
        return "keras"
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return "torch"
    raise StraddledError(f"Expected a torch.nn.Module or a Keras 3 model, got {type(model).__name__}.")


def adapter_for(model: Any) -> Adapter:
    return import_module(f"{__package__}.{framework_of(model)}")


def swap_channels(kernel: np.ndarray, groups: int) -> np.ndarray:
    """(*window, a, groups x b) to (*window, b, groups x a): a transposed convolution's order, and back."""
    *window, a, _ = kernel.shape
    swapped = kernel.reshape(*window, a, groups, -1).swapaxes(-1, -3)
    return swapped.reshape(*window, -1, groups * a)


@dataclass(frozen=True)
class Report:
    """What `initialize` did to each weight of a model, by the weight's name."""

    set: dict[str, str] = field(default_factory=dict)  # with what
    left: dict[str, str] = field(default_factory=dict)  # and why

    def __str__(self) -> str:
        width = max(map(len, [*self.set, *self.left]), default=0)
        parts = {"set ": self.set, "left": self.left}
        return "\n".join(f"{verb}  {name:{width}}  {note}" for verb in parts for name, note in parts[verb].items())
