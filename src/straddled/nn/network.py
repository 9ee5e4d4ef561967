"""A dense network as plain arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .activations import Activation
from .shapes import KernelShape


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # inputs, each hidden layer, outputs
    activations: tuple[Activation, ...]  # one for each layer, so one fewer than the widths
    tied: bool = False  # whether the second half's kernels will be the first's, transposed

    @property
    def shapes(self) -> list[KernelShape]:
        return [KernelShape(inputs, outputs) for inputs, outputs in pairwise(self.widths)]

    @property
    def weights(self) -> int:
        return sum(inputs * outputs for inputs, outputs in pairwise(self.widths))

    @property
    def encoder_depth(self) -> int:
        """The number of layers up to the code: the narrowest hidden layer, or the most central of equals."""
        last = len(self.widths) - 1
        return min(range(1, last), key=lambda at: (self.widths[at], abs(2 * at - last)), default=last)

    @property
    def code_width(self) -> int:
        return self.widths[self.encoder_depth]

    def with_kernels(self, kernels: Sequence[np.ndarray]) -> "Network":
        """The network with these kernels and zero biases."""
        return self.with_arrays([part for kernel in kernels for part in (kernel, np.zeros(kernel.shape[1]))])

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> "Network":
        """The network with these weights, given in the order of `Network.arrays`."""
        triples = zip(arrays[::2], arrays[1::2], self.activations, strict=True)
        return Network(tuple(Layer.of(*triple) for triple in triples))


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

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], activations: Iterable[Activation]) -> "Network":
        """From a mapping that holds what `arrays` gave."""
        return cls(tuple(Layer(arrays[f"kernel_{at}"], arrays[f"bias_{at}"], f) for at, f in enumerate(activations)))

    @property
    def architecture(self) -> Architecture:
        widths = (len(self.layers[0].kernel), *(len(layer.bias) for layer in self.layers))
        return Architecture(widths, tuple(layer.activation for layer in self.layers))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """kernel_0, bias_0, kernel_1 and so on."""
        return {
            f"{part}_{index}": getattr(layer, part)
            for index, layer in enumerate(self.layers)
            for part in ("kernel", "bias")
        }

    @property
    def kernels(self) -> list[np.ndarray]:
        return [layer.kernel for layer in self.layers]

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> "Network":
        return self.architecture.with_arrays(arrays)

    @property
    def tied(self) -> "Network":
        """With each kernel of the second half replaced by the transpose of its mirror in the first."""
        arrays = list(self.arrays.values())
        for at, kernel in enumerate(self.kernels[: len(self.layers) // 2], 1):
            arrays[-2 * at] = kernel.T
        return self.with_arrays(arrays)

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
