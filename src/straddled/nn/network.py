"""A dense network as plain arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .activations import Activation
from .shapes import KernelShape


def bottleneck(widths: Sequence[int]) -> int:
    """Which of the widths, from the inputs' to the outputs', is that of the latent space.

    It is the narrowest hidden layer, or the most central of equals. But where the widths mirror, and rise all the
    way to the middle, the autoencoder is overcomplete, and its latent space is that widest layer.

    >>> bottleneck([10, 64, 3, 64, 10]), bottleneck([10, 32, 128, 32, 10])
    (2, 2)
    """
    last = len(widths) - 1
    middle = last // 2
    mirrors = last % 2 == 0 and list(widths) == list(widths)[::-1]
    if mirrors and all(narrow < wide for narrow, wide in pairwise(widths[: middle + 1])):
        return middle
    return narrowest(widths)


def narrowest(widths: Sequence[int]) -> int:
    """The place of the narrowest hidden layer, or of the most central of equals."""
    last = len(widths) - 1
    return min(range(1, last), key=lambda at: (widths[at], abs(2 * at - last)), default=last)


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # inputs, each hidden layer, outputs
    activations: tuple[Activation, ...]  # one for each layer, so one fewer than the widths
    tied: bool = False  # whether the second half's kernels will be the first's, transposed
    latent_layer: int | None = None  # the latent space's place among the widths, if it is not the `bottleneck`

    @property
    def shapes(self) -> list[KernelShape]:
        return [KernelShape(inputs, outputs) for inputs, outputs in pairwise(self.widths)]

    @property
    def weights(self) -> int:
        return sum(inputs * outputs for inputs, outputs in pairwise(self.widths))

    @property
    def encoder_depth(self) -> int:
        """The number of layers up to the latent space."""
        return self.latent_layer or bottleneck(self.widths)

    @property
    def code_width(self) -> int:
        return self.widths[self.encoder_depth]

    def with_kernels(self, kernels: Sequence[np.ndarray]) -> "Network":
        """The network with these kernels and zero biases."""
        arrays = []
        for kernel in kernels:
            arrays += [kernel, np.zeros(kernel.shape[1])]
        return self.with_arrays(arrays)

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> "Network":
        """The network with these weights, given in the order of `Network.arrays`."""
        parts = zip(arrays[::2], arrays[1::2], self.activations, strict=True)
        return Network(
            tuple(Layer.of(kernel, bias, activation) for kernel, bias, activation in parts), self.latent_layer
        )


@dataclass(frozen=True, eq=False)
class Layer:
    kernel: np.ndarray  # (inputs, outputs), float32
    bias: np.ndarray
    activation: Activation

    @classmethod
    def of(cls, kernel: np.ndarray, bias: np.ndarray, activation: Activation) -> "Layer":
        """A layer that owns float32 copies of the arrays."""
        return cls(np.array(kernel, np.float32, order="C"), np.array(bias, np.float32), activation)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        sums = rows @ self.kernel
        sums += self.bias
        return self.activation(sums)


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]
    latent_layer: int | None = None  # as in Architecture

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], activations: Iterable[Activation]) -> "Network":
        """From a mapping that holds what `arrays` gave."""
        layers = [
            Layer(arrays[f"kernel_{index}"], arrays[f"bias_{index}"], activation)
            for index, activation in enumerate(activations)
        ]
        return cls(tuple(layers))

    @property
    def architecture(self) -> Architecture:
        widths = (len(self.layers[0].kernel), *(len(layer.bias) for layer in self.layers))
        return Architecture(widths, tuple(layer.activation for layer in self.layers), latent_layer=self.latent_layer)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """kernel_0, bias_0, kernel_1 and so on."""
        arrays = {}
        for index, layer in enumerate(self.layers):
            arrays[f"kernel_{index}"] = layer.kernel
            arrays[f"bias_{index}"] = layer.bias
        return arrays

    @property
    def kernels(self) -> list[np.ndarray]:
        return [layer.kernel for layer in self.layers]

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> "Network":
        return self.architecture.with_arrays(arrays)

    @property
    def tied(self) -> "Network":
        """With each kernel of the second half replaced by the transpose of its mirror in the first."""
        layers = list(self.layers)
        for index in range(len(layers) // 2):
            mirror = layers[-1 - index]
            layers[-1 - index] = Layer.of(layers[index].kernel.T, mirror.bias, mirror.activation)
        return Network(tuple(layers))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        for layer in self.layers:
            rows = layer(rows)
        return rows

    @property
    def encoder(self) -> "Network":
        return Network(self.layers[: self.architecture.encoder_depth])

    @property
    def decoder(self) -> "Network":
        return Network(self.layers[self.architecture.encoder_depth :])

    def encode(self, rows: np.ndarray) -> np.ndarray:
        return self.encoder(rows)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.decoder(codes)
