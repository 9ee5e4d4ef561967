"""What a framework's model is trained to lower, written once for PyTorch and Keras."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from ..adapters.conventions import tensors_in
from .calling import Calling
from .own_loss import ADDED


@dataclass(frozen=True)
class Objective:
    calling: Calling
    loss: Any  # the name of one of ours, "own", or a function in the framework's convention
    ops: Any  # `torch` or `keras.ops`
    row_losses: Callable[[str, Any, Any, bool], Any]  # from a name, outputs, targets, and whether those are logits

    def __call__(self, model: Any, inputs: Any, targets: Any) -> Any:
        """The mean over a batch, without what Keras adds by itself."""
        convention = self.calling.convention
        outputs = convention.outputs(model, inputs)
        if callable(self.loss):
            return self._by_function(self.loss, model, outputs, targets)
        if self.loss != "own":
            return self._by_name(self.loss, model, outputs, targets)

        own = self.calling.own_loss
        assert own
        tensors = tensors_in(model, outputs)
        if own.key:
            return 0.0 if own.key == ADDED else self.ops.mean(tensors[own.key])
        compiled = self.calling.framework == "keras" and getattr(model, "loss", None)
        if compiled and not own.posterior:
            return self._by_function(import_module("keras").losses.get(compiled), model, outputs, targets)
        cells = self._by_name("bce" if self.calling.is_bounded else "mse", model, outputs, targets)
        divergence = own.posterior.divergence(tensors, self.ops) if own.posterior else 0.0
        return math.prod(convention.shape) * cells + divergence

    def _by_name(self, name: str, model: Any, outputs: Any, targets: Any) -> Any:
        convention = self.calling.convention
        as_logits = convention.logits and name == "bce"  # which stay exact where a sigmoid saturates
        picked = tensors_in(model, outputs)[convention.key] if as_logits else convention.pick(model, outputs)
        return self.ops.mean(self.row_losses(name, picked, targets, as_logits))

    def _by_function(self, function: Callable, model: Any, outputs: Any, targets: Any) -> Any:
        """One of the framework's own gets the reconstruction, and the user's gets all that the model gives."""
        convention = self.calling.convention
        if _origin(function).__module__.partition(".")[0] in ("torch", "keras"):
            outputs = tensors_in(model, outputs)[convention.key]
        is_alone = list(tensors_in(model, outputs)) == [""]
        if is_alone and convention.gives and math.prod(convention.gives) == math.prod(targets.shape[1:]):
            targets = self.ops.reshape(targets, (-1, *convention.gives))
        arguments = (targets, outputs) if self.calling.framework == "keras" else (outputs, targets)
        return self.ops.mean(function(*arguments))


def takes_logits(loss: Any) -> bool:
    """Whether it is a function that says so, as BCEWithLogitsLoss does."""
    origin = _origin(loss)
    name = getattr(origin, "__name__", type(origin).__name__)
    return "withlogits" in name.lower().replace("_", "") or getattr(origin, "from_logits", False) is True


def _origin(function: Any) -> Any:
    return function.func if isinstance(function, partial) else function
