"""A whole epoch in compiled code: blocks of rows go forward and backward while they are in cache."""

import numpy as np

from .cells import LINEAR, RELU, SIGMOID, activate, apply_slopes, row_loss
from .jit import compiled, inlined, view
from .products import product
from .updates import update
from .vectors import LANES, filled, if_above, load, load_blanks, store, total
from .workspace import SLOPES, VALUES, WEIGHTS, Workspace, kernel_of


@view
def _flat(work: Workspace, row: int, level: int, count: int, shift: int = 0) -> np.ndarray:
    start = work.edges[level] + shift
    return work.signals[row, start : start + count * work.strides[level]]


@view
def _values(work: Workspace, level: int, count: int, shift: int = 0) -> np.ndarray:
    return _flat(work, VALUES, level, count, shift).reshape(count, work.strides[level])


@view
def _inputs(work: Workspace, level: int, count: int) -> np.ndarray:
    """The 1, and the live units."""
    return _values(work, level, count, -1)[:, : work.live[level] + 1]


@inlined
def _live_width(slopes: np.ndarray, width: int, stride: int) -> int:
    """Rectified units that no row reaches add nothing, forward or backward. Whole vectors of them are left out."""
    for last in range((width - 1) // LANES * LANES, 0, -LANES):
        reached = filled(0)
        for i in range(last, len(slopes), stride):
            reached += load(slopes, i)
        if total(reached):
            return min(last + LANES, width)
    return min(LANES, width)


@inlined
def _gather(work: Workspace, rows: np.ndarray, chosen: np.ndarray) -> None:
    """Make rows[chosen] the inputs, with their blanks filled."""
    inputs = _values(work, 0, len(chosen))
    fill = work.fill
    for i in range(len(chosen)):
        source = rows[chosen[i]]
        target = inputs[i]
        for j in range(0, len(source), LANES):
            value = load_blanks(source, j)
            store(target, j, if_above(value, -np.inf, value, load(fill, j)))


@compiled
def _forward(work: Workspace, rows: np.ndarray, chosen: np.ndarray, upcoming: np.ndarray, weight: np.float32) -> float:
    """The summed loss of rows[chosen]. Its weighted gradient is left in place of the output."""
    count = len(chosen)
    depth = len(work.activations)
    output = work.activations[-1]
    loss_activates = output in (SIGMOID, LINEAR)  # the usual outputs, which are faster within the loss
    _gather(work, rows, chosen)
    for layer in range(depth):
        inputs = _inputs(work, layer, count)
        for i in range(count):
            inputs[i, 0] = 1
        product(inputs, kernel_of(work, WEIGHTS, layer), _values(work, layer + 1, count), False, work.scratch)
        is_hidden = layer < depth - 1
        slopes = _flat(work, SLOPES, layer + 1, count)
        if is_hidden or not loss_activates:
            activate(work.activations[layer], work.leaks[layer], _flat(work, VALUES, layer + 1, count), slopes)
        if is_hidden and work.activations[layer] == RELU:
            work.live[layer + 1] = _live_width(slopes, work.widths[layer + 1], work.strides[layer + 1])

    outputs = _values(work, depth, count)
    loss = 0.0
    for i in range(count):
        ahead = rows[upcoming[i] if i < len(upcoming) else chosen[i]]
        loss += row_loss(work.loss, output == SIGMOID, outputs[i], rows[chosen[i]], ahead, weight)
    if not loss_activates:
        apply_slopes(_flat(work, VALUES, depth, count), _flat(work, SLOPES, depth, count))
    return loss


@compiled
def _backward(work: Workspace, count: int) -> None:
    """Add the block's gradient to the one held. Each level's values make way for its deltas."""
    for layer in range(len(work.activations) - 1, -1, -1):
        deltas = _values(work, layer + 1, count)[:, : work.live[layer + 1]]
        product(_inputs(work, layer, count).T, deltas, kernel_of(work, work.gradient, layer), True, work.scratch)
        if layer > 0:
            kernel = kernel_of(work, WEIGHTS, layer)[1 : work.live[layer] + 1]
            product(deltas, kernel.T, _values(work, layer, count), False, work.scratch)
            apply_slopes(_flat(work, VALUES, layer, count), _flat(work, SLOPES, layer, count))


@compiled
def accumulate(work: Workspace, rows: np.ndarray, order: np.ndarray, first: int, last: int, weight: float) -> float:
    """The summed loss of rows[order[first:last]]. Their gradient, times any `weight`, is added to the one held."""
    loss = 0.0
    for start in range(first, last, work.block):
        end = min(start + work.block, last)
        loss += _forward(work, rows, order[start:end], order[end:], np.float32(weight))
        if weight:
            _backward(work, end - start)
    return loss


@compiled
def sweep(work: Workspace, rows: np.ndarray, order: np.ndarray, batch_size: int, steps: int, rate: float) -> float:
    """The summed loss of rows[order]. Each batch is one more optimiser step, after `steps` so far."""
    loss = 0.0
    for first in range(0, len(order), batch_size):
        last = min(first + batch_size, len(order))
        steps += 1
        loss += accumulate(work, rows, order, first, last, 1 / (last - first))
        update(work, rate, steps, np.intp(0), len(work.spans))
    return loss
