"""What every adapter offers: a model's weights in the one axis order, and ways to run it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from ..core.errors import StraddledError
from ..nn.probing import ProbedModel, Weight
from ..nn.shapes import KernelShape


@dataclass(frozen=True, eq=False)
class Slot:
    """A layer whose kernel can be drawn with no data. That kernel is (*window, inputs, groups x outputs)."""

    layer: Any
    shape: KernelShape  # of one group
    kernel: Weight
    bias: Weight | None = None
    groups: int = 1


class Adapter(Protocol):
    CHANNEL_AXIS: int

    def slots(self, model: Any) -> list[Slot]:
        """The layers that can be set, in order. Refuses, by name, one that cannot be set yet."""

    def variables(self, model: Any) -> dict[str, tuple[Weight, str]]:
        """Every weight by name, as it is stored, with its layer's type."""

    def probed(self, model: Any, forward: Callable[[Any], Any], examples: np.ndarray) -> ProbedModel:
        """`forward` gives a batch's reconstruction. The calls are found by running it on the few examples."""

    def evaluate(self, model: Any, forward: Callable[[Any], Any], inputs: np.ndarray) -> Any:
        """What `forward` gives for the inputs as a tensor, while the model is not training."""

    def is_built(self, model: Any) -> bool: ...

    def gives_logits(self, model: Any) -> bool: ...

    def added_losses(self, model: Any) -> list[Any]:
        """What its last call added to the loss, if that is more than its layers' regularisers."""

    def on_cpu(self, model: Any) -> Any:
        """The model, ready for rows of float32 on the CPU."""

    def state(self, model: Any) -> dict[str, np.ndarray]:
        """A copy of all that `restore` needs to bring a fresh model to this one's state."""

    def restore(self, model: Any, state: dict[str, np.ndarray]) -> None: ...

    def is_tensor(self, value: Any) -> bool: ...

    def as_array(self, tensor: Any) -> np.ndarray: ...

    def reshape(self, tensor: Any, shape: tuple[int, ...]) -> Any: ...

    def sigmoid(self, tensor: Any) -> Any: ...


def framework_of(model: Any) -> str:
    # Keras comes first, because on its PyTorch backend a Keras layer is also a torch module.
    if "keras" in sys.modules and isinstance(model, sys.modules["keras"].Layer):
        return "keras"
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return "torch"
    raise StraddledError(f"Expected a torch.nn.Module or a Keras 3 model, got {type(model).__name__}.")


def adapter_for(model: Any) -> Adapter:
    return import_module(f"{__package__}.{framework_of(model)}")


def infer(model: Any, inputs: np.ndarray, forward: Callable[[Any], Any] | None = None) -> np.ndarray:
    """What the model, or `forward` through it, gives for the inputs."""
    adapter = adapter_for(model)
    return adapter.as_array(adapter.evaluate(model, forward or model, inputs))


def swap_channels(kernel: np.ndarray, groups: int) -> np.ndarray:
    """(*window, a, groups x b) to (*window, b, groups x a): a transposed convolution's order, and back."""
    *window, a, _ = kernel.shape
    swapped = kernel.reshape(*window, a, groups, -1).swapaxes(-1, -3)
    return swapped.reshape(*window, -1, groups * a)
