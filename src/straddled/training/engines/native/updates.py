"""Compiles each optimiser's rule into a pass over the weights, a vector at a time."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload

from ...optimizers import OPTIMIZERS, Optimizer
from ...rotation import is_observed
from .jit import compiled, inlined, uncached
from .rotations import observe, rotate, rotate_back
from .vectors import LANES, VECTOR, Vector, filled, if_above, load, root, store
from .workspace import FIRST, GRADIENTS, ROTATED, SECOND, WEIGHTS, Workspace

TINY = 1e-30  # what decays is kept from getting smaller than this, but for 0, as denormal numbers are very slow


@overload(operator.pow, strict=False, jit_options={"forceinline": True})
def _square_root(base: Any, exponent: Any) -> Any:
    """The one power that a rule may take of a vector."""
    if base == VECTOR:
        return lambda base, exponent: root(base)
    return None


@inlined
def _flushed(value: Vector) -> Vector:
    size = if_above(value, 0, value, 0 - value)
    return if_above(TINY, size, 0, value)


@inlined
def _sum_shards(state: np.ndarray, start: int, end: int) -> None:
    gradients = state[GRADIENTS]
    for row in range(GRADIENTS + 1, len(state)):
        shard = state[row]
        for i in range(start, end, LANES):
            store(gradients, i, load(gradients, i) + load(shard, i))
            store(shard, i, 0)


@inlined
def _shrink(weights: np.ndarray, share: float, start: int, end: int) -> None:
    kept = filled(1 - share)
    for i in range(start, end, LANES):
        store(weights, i, _flushed(kept * load(weights, i)))


def _pass_of(optimizers: Sequence[Optimizer]) -> Callable[..., None]:
    """One function that steps by whichever of the optimisers has the place `kind`."""
    rule = njit(optimizers[0].update, forceinline=True, error_model="numpy")
    correction = njit(optimizers[0].correction, error_model="numpy")
    moments = optimizers[0].moments
    rotates = optimizers[0].rotates
    source = ROTATED if rotates else GRADIENTS
    others = _pass_of(optimizers[1:]) if len(optimizers) > 1 else njit(lambda *arguments: None)

    def step_by(kind: int, work: Workspace, rate: float, step: int, first_span: int, last_span: int) -> None:
        if kind > 0:
            others(kind - 1, work, rate, step, first_span, last_span)
            return
        state = work.state
        weights, firsts, seconds = state[WEIGHTS], state[FIRST], state[SECOND]
        gradients, sources = state[GRADIENTS], state[source]
        size = filled(rate * correction(step))
        for span in range(first_span, last_span):
            start, end = work.spans[span].start, work.spans[span].end
            _sum_shards(state, start, end)
            if work.weight_decay:
                _shrink(weights, rate * work.weight_decay, start, end)
            if rotates:
                if _is_observed(step):
                    observe(work, span)
                rotate(work, span)
            for i in range(start, end, LANES):
                direction, first, second = rule(load(sources, i), load(firsts, i), load(seconds, i))
                store(gradients, i, 0)
                if rotates:
                    store(sources, i, 0 - size * direction)
                else:
                    store(weights, i, load(weights, i) - size * direction)
                if moments > 0:
                    store(firsts, i, _flushed(first))
                if moments > 1:
                    store(seconds, i, second + TINY)  # a floor is cheaper than a flush
            if rotates:
                rotate_back(work, span)

    return uncached(step_by)


_step_by = _pass_of(list(OPTIMIZERS.values()))
_is_observed = njit(is_observed)


@compiled
def update(work: Workspace, rate: float, step: int, first_span: int, last_span: int) -> None:
    """One step for some spans, each while it is in cache. It sums the shards' gradients, and clears them."""
    _step_by(work.optimizer, work, rate, step, first_span, last_span)
