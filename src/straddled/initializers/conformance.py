"""The check that plugin authors run on their initialiser."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.options import options_of
from ..nn.activations import Activation
from ..nn.network import Architecture, Network
from ..nn.shapes import KernelShape
from .contracts import Initializer, KernelInitializer, build_network, draw_kernel
from .registry import describe, resolve

KERNELS = [(1, 1), (5, 3), (3, 5), (8, 8), (3, 4, 2), (2, 3, 2, 6), (3, 3, 3, 1, 2)]
NETWORKS = [(6, 3, 6), (5, 16, 2, 16, 5), (1, 1, 1), (60, 9, 8, 3, 8, 60)]


def check_initializer(initializer: str | Initializer) -> None:
    """Raise AssertionError, naming the broken rule, unless the initialiser keeps the registry's contract.

    Its weights must be finite, of the shape asked for and decided by the generator alone, and it must
    leave the data as it was. That holds at its defaults, for each choice and at the ends of each search range.
    """
    for start in _variants(resolve(initializer)):
        name = describe(start)
        _require(resolve(name) == start, name, "must read back from its text form")
        for case, make in _cases(start):
            first, second = (make(np.random.default_rng(0)) for _ in range(2))
            _require(all(np.isfinite(array).all() for array in first), name, f"must be finite for {case}")
            same = all(map(np.array_equal, first, second))
            _require(same, name, f"must take all its randomness from rng, but gave two results for {case}")


def _variants(start: Initializer) -> Iterator[Initializer]:
    yield start
    for name, option in options_of(start.__class__).items():
        for value in option.search or option.choices:
            yield resolve(start, **{name: value})


def _cases(start: Initializer) -> Iterator[tuple[str, Callable[[np.random.Generator], Any]]]:
    if isinstance(start, KernelInitializer):
        for axes in KERNELS:
            yield f"the kernel {axes}", functools.partial(draw_kernel, start, KernelShape.of(axes))
    else:
        for widths in NETWORKS:
            yield f"the network {widths}", functools.partial(_build, start, widths)


def _build(start: Initializer, widths: tuple[int, ...], rng: np.random.Generator) -> list[np.ndarray]:
    architecture = Architecture(widths, (Activation("relu"),) * (len(widths) - 2) + (Activation("sigmoid"),))
    rows = rng.random((40, widths[0]), dtype=np.float32)
    given = rows.copy()

    def shrink(network: Network, epochs: int) -> Network:
        """Stands in for training, which is not the scheme's to get right."""
        return network.with_arrays([array * 0.9**epochs for array in network.arrays.values()])

    network = build_network(start, architecture, given, rng, shrink)
    _require(np.array_equal(rows, given), describe(start), "must not change the rows")
    _require(network.architecture == architecture, describe(start), f"must build the architecture {widths}")
    return list(network.arrays.values())


def _require(holds: bool, name: str, rule: str) -> None:
    if not holds:
        raise AssertionError(f"{name} {rule}.")
