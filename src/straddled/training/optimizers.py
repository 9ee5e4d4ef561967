"""The optimisers. Each rule is written once, in plain arithmetic, which the native and torch engines both apply.

So a rule may use only + - * / and `** 0.5`. But for SOAP, the formulas and constants are Keras's, the paper's stack.
To add one, write its `update` and list it in `OPTIMIZERS`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..nn import soap

Values = Any  # a tensor, or in the native engine a vector register

MOMENTUM = 0.9
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
WARM_UP = 0.9  # what each of SOAP's first steps leaves of the way to its full rate


def no_correction(step: Any) -> Any:
    return 1.0


class Optimizer(NamedTuple):
    """A step is `weights -= learning_rate * correction(step) * direction`, with steps counted from 1."""

    # From the gradient and the two moments, which start at 0, to the direction and the new moments.
    update: Callable[[Values, Values, Values], tuple[Values, Values, Values]]
    moments: int  # how many of them it uses: none, the first, or also the second, which is never negative
    correction: Callable[[Any], Any] = no_correction
    rotates: bool = False  # whether `update` acts in each layer's own axes, which rotation.py finds


def sgd(gradient: Values, first: Values, second: Values) -> tuple[Values, Values, Values]:
    return gradient, first, second


def momentum(gradient: Values, first: Values, second: Values) -> tuple[Values, Values, Values]:
    velocity = gradient + MOMENTUM * first
    return velocity, velocity, second


def adam(gradient: Values, first: Values, second: Values) -> tuple[Values, Values, Values]:
    first = BETA_1 * first + (1 - BETA_1) * gradient
    second = BETA_2 * second + (1 - BETA_2) * gradient * gradient
    return first / (second**0.5 + EPSILON), first, second


def adam_correction(step: Any) -> Any:
    """For the bias of moments that start at 0."""
    return (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)


def soap_correction(step: Any) -> Any:
    """The same, with a warm-up, as full steps in axes that are not yet known would undo a fitted start."""
    return (1 - soap.BETA_2**step) ** 0.5 / (1 - soap.BETA_1**step) * (1 - WARM_UP**step) ** 2


OPTIMIZERS = {
    "sgd": Optimizer(sgd, moments=0),
    "momentum": Optimizer(momentum, moments=1),
    "adam": Optimizer(adam, moments=2, correction=adam_correction),
    "soap": Optimizer(soap.update, moments=2, correction=soap_correction, rotates=True),
}
