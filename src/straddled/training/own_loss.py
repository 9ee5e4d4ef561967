"""The loss that a model brings with it: among its outputs, through Keras's `add_loss`, or as a VAE's posterior."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ..adapters.conventions import Convention, tensors_in
from ..adapters.randomness import seeded
from ..adapters.slots import adapter_for

LOSS_KEY = re.compile(r"/(total_)?loss$", re.IGNORECASE)
MEAN_KEY = re.compile(r"(\b|_)(z?mu|mean|loc)(\b|_)", re.IGNORECASE)
SPREAD_KEY = re.compile(r"var|sigma|std|scale|spread", re.IGNORECASE)
LOG_DEVIATION_KEY = re.compile(r"log_?(sigma|std|scale)$", re.IGNORECASE)
LEAST_DEVIATION = 0.3  # an untrained layer gives about 0, of which exp and softplus make more than this
ADDED = "added"  # stands beside the outputs' keys, for the sum of what `add_loss` was given


@dataclass(frozen=True)
class Posterior:
    """The keys of a VAE's mean and spread, among its outputs."""

    mean: str
    spread: str
    form: Literal["log_variance", "log_deviation", "deviation"]

    def divergence(self, tensors: Mapping[str, Any], ops: Any) -> Any:
        """From the standard normal, in nats an example."""
        mean = tensors[self.mean]
        spread = tensors[self.spread]
        if self.form == "deviation":
            spread = ops.log(spread + 1e-8)
        log_variance = spread if self.form == "log_variance" else 2 * spread
        units = math.prod(mean.shape[1:])
        return units * ops.mean(mean * mean + ops.exp(log_variance) - 1 - log_variance) / 2


@dataclass(frozen=True)
class OwnLoss:
    """The whole loss under `key`; or else the reconstruction's, with any `posterior`. Keras adds what it was given."""

    words: str
    key: str | None = None
    posterior: Posterior | None = None


def find_own_loss(model: Any, convention: Convention, batch: np.ndarray) -> OwnLoss | None:
    """This may spoil the model's weights."""
    arrays = _observed(model, convention, batch)
    named = [key for key in arrays if LOSS_KEY.search(key)]
    if named:
        return OwnLoss("the one that the model returns", named[0])
    posterior = _posterior(arrays, _observed(model, convention, batch, seed=1), batch)
    scalars = [key for key, array in arrays.items() if array.ndim == 0]
    whole = _moved_by_both_ends(model, convention, batch, scalars)
    if whole:
        return OwnLoss(f"the one that the model {'adds' if whole[0] == ADDED else 'returns'}", whole[0])
    if ADDED in arrays:
        return OwnLoss("that of the reconstruction, plus what the model adds")
    return OwnLoss("the negative ELBO of an example", posterior=posterior) if posterior else None


def _observed(model: Any, convention: Convention, batch: np.ndarray, seed: int = 0) -> dict[str, np.ndarray]:
    adapter = adapter_for(model)
    with seeded(seed):
        outputs = adapter.evaluate(model, partial(convention.outputs, model), batch)
    arrays = {key: adapter.as_array(tensor) for key, tensor in tensors_in(model, outputs).items()}
    added = [adapter.as_array(loss).sum() for loss in adapter.added_losses(model)]
    return arrays | ({ADDED: np.array(sum(added))} if added else {})


def _moved_by_both_ends(model: Any, convention: Convention, batch: np.ndarray, keys: list[str]) -> list[str]:
    """A whole loss changes with the first weight and with the last. A penalty on the code misses the decoder's."""
    weights = [weight for weight, _ in adapter_for(model).variables(model).values() if weight.trainable]
    rng = np.random.default_rng(0)
    for weight in [*weights[-1:], *weights[:1]] if keys else []:
        before = _observed(model, convention, batch)
        values = weight.read()
        weight.write(values + rng.normal(0, 0.1, values.shape))
        after = _observed(model, convention, batch)
        keys = [key for key in keys if before[key] != after[key]]
    return keys


def _posterior(arrays: dict[str, np.ndarray], again: dict[str, np.ndarray], batch: np.ndarray) -> Posterior | None:
    """By their names; or else two codes of one shape, neither a random sample, of which the first is the mean."""
    codes: dict[str, np.ndarray] = {}
    for key, array in arrays.items():
        is_code = array.ndim > 1 and len(array) == len(batch) and array.size != batch.size
        if is_code and np.array_equal(array, again[key]):
            codes[key] = array
    means = [key for key in codes if MEAN_KEY.search(key)]
    spreads = [key for key in codes if SPREAD_KEY.search(key)]
    pair = [*means[:1], *spreads[:1]]
    if len(pair) < 2:
        distinct = {array.tobytes(): key for key, array in reversed(codes.items())}  # a sample may be the mean
        pair = [key for key in codes if key in distinct.values()]
        if len(pair) != 2 or codes[pair[0]].min() >= 0:  # a mean has no activation
            return None
    mean, spread = pair
    if codes[mean].shape != codes[spread].shape:
        return None
    if LOG_DEVIATION_KEY.search(spread):
        return Posterior(mean, spread, "log_deviation")
    is_deviation = "log" not in spread.lower() and codes[spread].min() > LEAST_DEVIATION
    return Posterior(mean, spread, "deviation" if is_deviation else "log_variance")
