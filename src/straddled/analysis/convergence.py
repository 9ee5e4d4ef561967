"""When a loss curve has settled, and when it first reaches a target."""

from dataclasses import dataclass

import numpy as np

from ..core.options import option, validate


@dataclass(frozen=True)
class Convergence:
    """The paper's rule. The defaults are those for its synthetic data."""

    epsilon: float = option(0.001, "A converged curve stays this close to its value...", above=0)
    alpha: int = option(100, "...for this many epochs.", at_least=1)

    def __post_init__(self) -> None:
        validate(self)

    def epoch(self, curve: np.ndarray) -> int | None:
        """The first epoch, from 1, whose loss and the next alpha - 1 all lie within epsilon of it.

        curve[0] is the untrained network's loss.

        >>> Convergence(epsilon=0.1, alpha=3).epoch(np.array([9, 5, 2, 1, 1.05, 0.95]))
        3
        """
        if len(curve) <= self.alpha:
            return None
        windows = np.lib.stride_tricks.sliding_window_view(curve[1:], self.alpha)
        rise = windows.max(axis=1) - windows[:, 0]
        fall = windows[:, 0] - windows.min(axis=1)
        settled = first(np.maximum(rise, fall) <= self.epsilon)
        return None if settled is None else settled + 1


def first(holds: np.ndarray) -> int | None:
    """The place of the first true value, if there is one."""
    return int(holds.argmax()) if holds.any() else None
