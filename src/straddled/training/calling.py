"""What a few made-up examples show of a framework's model: how it is called, and what it gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..adapters.conventions import Convention, Forward, Search, directly, find_convention, through_halves
from ..adapters.slots import adapter_for, framework_of, infer
from ..core.errors import StraddledError
from ..data.packing import Packing
from .layouts import Layout, layouts, squeezed
from .own_loss import OwnLoss, find_own_loss

EXAMPLES = 7  # a number that no other axis is likely to have


@dataclass(frozen=True)
class Calling:
    """It holds no model, so it serves any from the same factory."""

    framework: str
    layout: Layout
    convention: Convention
    whole_inputs: bool = False
    encoding: Convention | None = None  # gives the code, if the model has an `encoder`
    own_loss: OwnLoss | None = None
    is_bounded: bool = False  # whether its reconstructions lie between 0 and 1

    def built(self, model: Any) -> Any:
        """A lazy model gets its weights by being run."""
        if _is_lazy(model):
            infer(model, self.examples(), partial(self.convention.reconstruct, model))
        return model

    def reconstructed(self, model: Any, ops: Any, rows: Any) -> Any:
        """From flat rows to flat rows, as tensors."""
        return self.layout.as_rows(self.convention.reconstruct(model, self.layout.arrange(rows, ops)), ops)

    def predicted(self, model: Any, ops: Any, rows: Any) -> Any:
        """From flat rows to a classifier's logits."""
        return self.convention.reconstruct(model, self.layout.arrange(rows, ops))

    def examples(self) -> np.ndarray:
        """Made up, and as the model takes them."""
        examples = self.layout.arrange(_made_up(self.layout.shape))
        return examples.astype(np.int64) if self.whole_inputs else examples


def of_autoencoder(
    make: Callable[[], Any], shape: tuple[int, ...], forward: Forward | None, logits: bool, seeks_loss: bool
) -> Calling:
    def is_upright(convention: Convention) -> bool:
        """A model that reshapes whatever it gets shows by its output which order of axes it means."""
        takes, gives = squeezed(convention.shape), squeezed(convention.gives)
        return takes == gives or sorted(takes) != sorted(gives)

    model, calling = _searched(make, shape, Search(forward, math.prod(shape)), is_upright)
    adapter = adapter_for(model)
    batch = calling.examples()
    output = "logits" if logits or adapter.gives_logits(model) else "values"
    convention = calling.convention.giving(output)
    reconstruction = infer(model, batch, partial(convention.reconstruct, model))
    is_bounded = bool(reconstruction.min() >= 0 and reconstruction.max() <= 1)
    calling = replace(calling, convention=convention, is_bounded=is_bounded)
    if not seeks_loss:
        return calling

    # A VAE whose own call gives only the reconstruction has its posterior between its halves.
    halves = (Search(way, batch[0].size).through(model, batch) for way in ([] if forward else through_halves(model)))
    for each in chain([convention], filter(None, halves)):
        own_loss = find_own_loss(model, each, batch)
        if own_loss:
            return replace(calling, convention=each.giving(output), own_loss=own_loss)
    return calling


def of_classifier(make: Callable[[], Any], shape: tuple[int, ...], forward: Forward | None) -> Calling:
    return _searched(make, shape, Search(forward, size=0), lambda convention: len(convention.gives) == 1)[1]


def of_supervised(make: Callable[[], Any], packing: Packing, forward: Forward | None) -> Calling:
    """With targets of the caller's own, the model takes the inputs just as they are."""
    model = make()
    convention = Convention(forward or directly, packing.input_shape, key="")
    calling = Calling(framework_of(model), Layout(packing.input_shape), convention, packing.whole_inputs)
    return replace(calling, encoding=_encoding(calling.built(model), calling.examples()))


def _searched(
    make: Callable[[], Any], shape: tuple[int, ...], search: Search, suits: Callable[[Convention], bool]
) -> tuple[Any, Calling]:
    """The first layout that suits the model, or else the first that works at all."""
    model = make()
    is_lazy = _is_lazy(model)
    found = None
    for at, layout in enumerate(layouts(shape, adapter_for(model).CHANNEL_AXIS)):
        if is_lazy and at:  # the last try has built it for another shape
            model = make()
        convention = search.through(model, layout.arrange(_made_up(shape)))
        if convention and (suits(convention) or not found):
            found = model, Calling(framework_of(model), layout, convention)
        if convention and suits(convention):
            break
    if not found:
        raise search.refusal(shape) from search.failure
    model, calling = found
    return model, replace(calling, encoding=_encoding(model, calling.examples()))


def _encoding(model: Any, examples: np.ndarray) -> Convention | None:
    try:
        return find_convention(model, examples, _encode, size=0) if hasattr(model, "encoder") else None
    except StraddledError:  # it takes something other than the examples, such as tokens
        return None


def _encode(model: Any, batch: Any) -> Any:
    return model.encoder(batch)


def _made_up(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).random((EXAMPLES, math.prod(shape)), np.float32)


def _is_lazy(model: Any) -> bool:
    return not (adapter_for(model).is_built(model) and getattr(model, "built", True))
