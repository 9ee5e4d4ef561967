"""How to get a reconstruction out of a model, however its author chose to have it called."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from .slots import adapter_for

Forward = Callable[[Any, Any], Any]  # from the model and a batch to anything that holds the reconstruction
HALVES = (("encoder", "decoder"), ("encode", "decode"))
SAMPLERS = ("reparameterize", "reparametrize", "reparameterise")
RECONSTRUCTION_KEY = re.compile(r"recon|hat|decod|out|pred|logit", re.IGNORECASE)


@dataclass(frozen=True)
class Convention:
    """A way to call a model that has been found to work. It holds no model, so it serves any of the same build."""

    forward: Forward
    shape: tuple[int, ...]  # of one example, as the model takes it
    key: str  # of the reconstruction, among what `forward` gives
    logits: bool = False
    gives: tuple[int, ...] = ()  # the shape of one reconstruction

    def giving(self, output: str | None) -> "Convention":
        return replace(self, logits=output == "logits")

    def outputs(self, model: Any, batch: Any) -> Any:
        """All that the model gives."""
        return self.forward(model, adapter_for(model).reshape(batch, (-1, *self.shape)))

    def pick(self, model: Any, outputs: Any) -> Any:
        reconstruction = tensors_in(model, outputs)[self.key]
        return adapter_for(model).sigmoid(reconstruction) if self.logits else reconstruction

    def reconstruct(self, model: Any, batch: Any) -> Any:
        return self.pick(model, self.outputs(model, batch))


def find_convention(
    model: Any, examples: np.ndarray, forward: Forward | None = None, size: int | None = None
) -> Convention:
    """The first way that gives a tensor with `size` values an example, by default as many as go in. 0 takes any.

    Running it also builds a lazy model.
    """
    search = Search(forward, examples[0].size if size is None else size)
    for shape in _shapes(examples.shape[1:], adapter_for(model).CHANNEL_AXIS):
        convention = search.through(model, examples.reshape(-1, *shape))
        if convention:
            return convention
    raise search.refusal(examples.shape[1:]) from search.failure


class Search:
    """Tries the ways to call a model, and remembers why they failed."""

    def __init__(self, forward: Forward | None, size: int) -> None:
        self.forward = forward
        self.size = size
        self.failure: Exception | None = None
        self.gave: list[tuple[int, ...]] = []

    def through(self, model: Any, batch: np.ndarray) -> Convention | None:
        adapter = adapter_for(model)
        for way in [self.forward] if self.forward else [directly, *through_halves(model), _in_a_dict]:
            try:
                with warnings.catch_warnings(action="ignore"):  # about calls that are only tried
                    tensors = tensors_in(model, adapter.evaluate(model, partial(way, model), batch))
            except Exception as error:  # the user's own code, and whatever its framework raises
                self.failure = self.failure or (None if isinstance(error, NotImplementedError) else error)
                continue
            arrays = {key: adapter.as_array(tensor) for key, tensor in tensors.items()}
            key = _reconstruction_key(arrays, batch, self.size)
            if key is not None:
                return Convention(way, batch.shape[1:], key, gives=arrays[key].shape[1:])
            self.gave = self.gave or [array.shape[1:] for array in arrays.values() if array.ndim > 1]
        return None

    def refusal(self, shape: tuple[int, ...]) -> StraddledError:
        return _refusal(shape, self.gave, self.failure)


def tensors_in(model: Any, value: Any, key: str = "") -> dict[str, Any]:
    """The tensors within tuples, lists, dicts and dataclasses, by their paths."""
    if adapter_for(model).is_tensor(value):
        return {key: value}
    if is_dataclass(value) and not isinstance(value, Mapping):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, tuple | list):
        value = dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    tensors: dict[str, Any] = {}
    for name, part in value.items() if isinstance(value, Mapping) else []:
        tensors |= tensors_in(model, part, f"{key}/{name}")
    return tensors


def directly(model: Any, batch: Any) -> Any:
    return model(batch)


def through_halves(model: Any) -> Iterator[Forward]:
    for encoder, decoder in HALVES:
        if callable(getattr(model, encoder, None)) and callable(getattr(model, decoder, None)):
            yield _ThroughHalves(encoder, decoder)
            yield _ThroughHalves(encoder, decoder, split=True)


def _in_a_dict(model: Any, batch: Any) -> Any:
    """Under whatever key it asks for."""
    return model(defaultdict(lambda: batch, data=batch))


class Variational(NamedTuple):
    reconstruction: Any
    mean: Any
    spread: Any  # the log variance, in most models


@dataclass(frozen=True)
class _ThroughHalves:
    encoder: str
    decoder: str
    split: bool = False  # whether the encoder gives a VAE's mean and log variance side by side

    def __call__(self, model: Any, batch: Any) -> Any:
        parts = list(tensors_in(model, getattr(model, self.encoder)(batch)).values())
        if self.split:
            half = parts[0].shape[-1] // 2
            parts = [parts[0][..., :half], parts[0][..., half:]]
        samplers = [getattr(model, name) for name in SAMPLERS if hasattr(model, name)]
        if len(parts) == 2 and samplers:
            code = samplers[0](*parts)
        elif len(parts) == 3 and parts[2].shape[1:] == parts[0].shape[1:]:  # the mean, the log variance, the sample
            code = parts[2]
        else:
            return getattr(model, self.decoder)(parts[0])
        return Variational(getattr(model, self.decoder)(code), parts[0], parts[1])


def _shapes(shape: tuple[int, ...], channel_axis: int) -> list[tuple[int, ...]]:
    """As given; flattened, as many training loops do; or with the single channel that the data leaves out."""
    with_channel = (1, *shape) if channel_axis == 1 else (*shape, 1)
    return list(dict.fromkeys([shape, (math.prod(shape),), with_channel]))


def _reconstruction_key(arrays: dict[str, np.ndarray], batch: np.ndarray, size: int) -> str | None:
    """Of several, the one with a telling name, or of the inputs' shape, or else the first. Never the inputs again."""
    fitting = {key: array for key, array in arrays.items() if array.shape[:1] == batch.shape[:1] and array.ndim > 1}
    fitting = {key: array for key, array in fitting.items() if size in (0, array[0].size)}

    def doubt(key: str) -> tuple[bool, bool, bool]:
        array = fitting[key]
        is_input = array.size == batch.size and np.array_equal(array.ravel(), batch.ravel())
        return is_input, not RECONSTRUCTION_KEY.search(key), array.shape != batch.shape

    return min(fitting, key=doubt, default=None)


def _refusal(shape: tuple[int, ...], gave: list[tuple[int, ...]], failure: Exception | None) -> StraddledError:
    remedy = f"pass {spelled('forward')}, a function of the model and a batch that gives the reconstruction"
    if gave:
        return StraddledError(
            f"This starts an autoencoder, but for examples of shape {shape} the model gives only {listing(gave)}. "
            f"Its output must match its input, or else {remedy}."
        )
    said = " ".join(str(failure).split())[:300] if failure else "it has no forward or call"
    return StraddledError(
        f"The model could not run on data of shape (rows, {listing(shape)}). Pass data= as you would pass a batch "
        f"to the model, or {remedy}. It said: {said}"
    )
