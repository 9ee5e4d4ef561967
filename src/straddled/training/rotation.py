"""The axes in which a rotating optimiser steps, for every engine: which inputs share a basis, and how it turns.

Only a layer's inputs are rotated. Rotating its units too would double the cost, and reaches no lower loss.
"""

import math
from collections.abc import Callable
from typing import Any

from ..nn.soap import Basis, Values

# More inputs are cut into spans with a basis each, so that a step's cost for each weight is bounded.
SPAN = 96
FIRST_TURN, GROWTH, LONGEST_GAP = 4, 4, 256  # in steps; a turn costs as much as dozens of them
OBSERVED_EVERY, ALL_OBSERVED = 4, 16
REMEMBERED = 0.3  # of a covariance, after a turn
DAMPING = 1e-4  # axes with less than this share of the variance stay as they are, and do not follow rounding errors
NEGLIGIBLE = 1e-12  # a basis's entries would otherwise shrink into denormal numbers, which are very slow


def spans(inputs: int) -> list[slice]:
    """Of a kernel's rows, as even as they can be."""
    count = math.ceil(inputs / SPAN)
    return [slice(inputs * at // count, inputs * (at + 1) // count) for at in range(count)]


def is_observed(step: Any) -> Any:
    """Whether this step's gradient goes into the covariances."""
    return (step <= ALL_OBSERVED) | (step % OBSERVED_EVERY == 0)


def next_turn(steps: int) -> int:
    """The first step beyond these after which the bases turn."""
    turn = FIRST_TURN
    while turn <= steps and turn < LONGEST_GAP:
        turn *= GROWTH
    return turn if turn > steps else (steps // LONGEST_GAP + 1) * LONGEST_GAP


def turn(basis: Basis, first: Values, second: Values, qr: Callable[[Values], Any]) -> None:
    """One round of orthogonal iteration towards the covariance's eigenvectors. `qr` is NumPy's or PyTorch's."""
    variance = basis.covariance.diagonal(0, -2, -1).sum(-1)[..., None, None]
    shares = basis.covariance / (variance + 1e-30)
    vectors, _ = qr(shares @ basis.vectors + DAMPING * basis.vectors)
    basis.turn(vectors * (abs(vectors) > NEGLIGIBLE), first, second)
    basis.covariance[...] *= REMEMBERED
