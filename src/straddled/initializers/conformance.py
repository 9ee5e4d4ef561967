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
    """Check that an initializer keeps the registry's contract, as a plugin's own tests should.

    Its weights must be finite, of the shape asked for and decided by the generator alone, and it must
    leave the data as it was. That holds at its defaults, for each choice and at the ends of each search range.

    Args:
        initializer: A registered name, with any options, as in `"straddled:gain=2"`; or an instance.

    Returns:
        Nothing, if it keeps the contract.

    Raises:
        AssertionError: It names the rule that was broken.

    Example:
        >>> check_initializer("straddled:gain=2")
    """
    for variant in _variants(resolve(initializer)):
        name = describe(variant)
        _require(resolve(name) == variant, name, "must read back from its text form")
        for case, make in _cases(variant):
            first = make(np.random.default_rng(0))
            second = make(np.random.default_rng(0))
            finite = all(np.isfinite(array).all() for array in first)
            _require(finite, name, f"must be finite for {case}")
            same = all(np.array_equal(one, other) for one, other in zip(first, second, strict=True))
            _require(same, name, f"must take all its randomness from rng, but gave two results for {case}")


def _variants(initializer: Initializer) -> Iterator[Initializer]:
    yield initializer
    for name, option in options_of(initializer.__class__).items():
        for value in option.search or option.choices:
            yield resolve(initializer, **{name: value})


def _cases(initializer: Initializer) -> Iterator[tuple[str, Callable[[np.random.Generator], Any]]]:
    if isinstance(initializer, KernelInitializer):
        for axes in KERNELS:
            yield f"the kernel {axes}", functools.partial(draw_kernel, initializer, KernelShape.of(axes))
    else:
        for widths in NETWORKS:
            yield f"the network {widths}", functools.partial(_build, initializer, widths)


def _build(initializer: Initializer, widths: tuple[int, ...], rng: np.random.Generator) -> list[np.ndarray]:
    hidden = [Activation("relu") for _ in widths[1:-1]]
    architecture = Architecture(widths, (*hidden, Activation("sigmoid")))
    rows = rng.random((40, widths[0]), dtype=np.float32)
    given = rows.copy()

    def shrink(network: Network, epochs: int) -> Network:
        """Stands in for training, which is not the scheme's to get right."""
        return network.with_arrays([array * 0.9**epochs for array in network.arrays.values()])

    network = build_network(initializer, architecture, given, rng, shrink)
    _require(np.array_equal(rows, given), describe(initializer), "must not change the rows")
    _require(network.architecture == architecture, describe(initializer), f"must build the architecture {widths}")
    return list(network.arrays.values())


def _require(holds: bool, name: str, rule: str) -> None:
    if not holds:
        raise AssertionError(f"{name} {rule}.")
