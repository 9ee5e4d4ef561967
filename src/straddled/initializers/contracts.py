"""What a registered class must provide: one of `draw`, `build` and `build_by_training`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..core.errors import StraddledError
from ..nn.network import Architecture, Network
from ..nn.probing import Examples, Notes, ProbedModel
from ..nn.shapes import KernelShape

Trainer = Callable[[Network, int], Network]  # trains a network for a number of epochs


@runtime_checkable
class KernelInitializer(Protocol):
    """Draws one kernel, with no data."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray: ...


@runtime_checkable
class NetworkInitializer(Protocol):
    """Builds a whole dense network, biases included, from training rows.

    One that ignores the rows says so with the class attribute `needs_data = False`.
    """

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network: ...


@runtime_checkable
class TrainedInitializer(Protocol):
    """Builds a whole dense network with the help of some training."""

    def build_by_training(self, architecture: Architecture, train: Trainer, rng: np.random.Generator) -> Network: ...


class Fit(NamedTuple):
    notes: Notes
    latent_size: int  # the fewest values through which the model passes an example
    has_linear_output: bool
    warnings: tuple[str, ...]


@runtime_checkable
class ModelInitializer(Protocol):
    """A network initialiser that can also fit any framework's autoencoder in place, whatever its layers."""

    def fit_model(self, model: ProbedModel, examples: Examples, rng: np.random.Generator) -> Fit: ...


@runtime_checkable
class Generative(Protocol):
    """A scheme whose untrained network is also a generative model. For images, its samples are logged."""

    def dreams(self, network: Network, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]: ...


Initializer = KernelInitializer | NetworkInitializer | TrainedInitializer


def needs_data(initializer: Initializer) -> bool:
    return not isinstance(initializer, KernelInitializer) and getattr(initializer, "needs_data", True)


def require_autoencoder(name: str, architecture: Architecture) -> None:
    widths = architecture.widths
    if len(widths) < 3 or widths[0] != widths[-1]:
        raise StraddledError(
            f"{name} starts an autoencoder, with a hidden layer and as many outputs as inputs, not the widths "
            f"{widths}. Leave any other network as its framework built it, which is the initializer default."
        )


def draw_kernel(initializer: Initializer, shape: KernelShape, rng: np.random.Generator, groups: int = 1) -> np.ndarray:
    """A float32 kernel. `shape` is that of one group; the groups lie side by side along the outputs."""
    if not isinstance(initializer, KernelInitializer):
        raise StraddledError(
            f"{type(initializer).__name__} builds a whole network and cannot draw a single kernel. "
            "Use straddled.initialize(model, name, data=rows)."
        )
    parts = [np.asarray(initializer.draw(shape, rng), np.float32) for _ in range(groups)]
    if parts[0].shape != shape.axes:
        raise StraddledError(
            f"{type(initializer).__name__}.draw must return an array of shape {shape.axes}, got {parts[0].shape}."
        )
    return np.concatenate(parts, axis=-1)


def draw_kernels(initializer: Initializer, shapes: Sequence[KernelShape], rng: np.random.Generator) -> list[np.ndarray]:
    """One kernel for each layer, each from a stream of its own."""
    return [draw_kernel(initializer, *pair) for pair in zip(shapes, rng.spawn(len(shapes)), strict=True)]


def build_network(
    initializer: Initializer, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator, train: Trainer
) -> Network:
    """The untrained network that any kind of start gives."""
    if isinstance(initializer, KernelInitializer):
        return architecture.with_kernels(draw_kernels(initializer, architecture.shapes, rng))
    if isinstance(initializer, NetworkInitializer):
        return initializer.build(architecture, rows, rng)
    return initializer.build_by_training(architecture, train, rng)
