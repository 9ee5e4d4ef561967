"""Give a framework's model its first weights, by whichever kind of initialiser."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ..adapters.conventions import Forward, find_convention
from ..adapters.kernels import report_on, set_kernels
from ..adapters.randomness import seeded
from ..adapters.report import Report
from ..adapters.slots import adapter_for
from ..core.errors import StraddledError
from ..core.seeds import stream
from ..initializers.chains import set_chain
from ..initializers.contracts import Initializer, KernelInitializer, ModelInitializer, build_network, needs_data
from ..initializers.default import Default
from ..initializers.registry import describe
from ..nn.network import Architecture, Network
from ..nn.probing import Examples
from .config import TrainingConfig
from .engines import train_briefly
from .fitting import fit_model, only_noted_changes, probed


@dataclass(frozen=True)
class Request:
    initializer: Initializer
    seed: int | None
    run: int = 0
    forward: Forward | None = None
    output: Literal["values", "logits"] | None = None  # None where the caller has not said
    checks: bool = True  # whether a fitted start has to beat the model's own weights

    def stream(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose, self.run)


def initialize_model(model: Any, examples: Examples | None, request: Request) -> Report:
    """After any error the model is as it was, and so are the global random generators in every case."""
    initializer = request.initializer
    if examples is None and needs_data(initializer):
        raise StraddledError(f"{describe(initializer)} starts from the data. Pass the training rows as data=rows.")
    with seeded(int(request.stream("probes").integers(2**31))):
        if examples is not None and not adapter_for(model).is_built(model):
            _build(model, examples, request.forward)
        if isinstance(initializer, Default):
            return report_on(model, {}, "as its framework built it")
        if isinstance(initializer, KernelInitializer):
            return set_kernels(model, initializer, request.stream("weights"))
        if isinstance(initializer, ModelInitializer) and examples is not None:
            rng = request.stream("weights")
            return fit_model(model, initializer, examples, rng, request.forward, request.output, request.checks)
        return _set_chain(model, examples, request)


def _build(model: Any, examples: Examples, forward: Forward | None) -> None:
    """By running it, as an autoencoder if it is one, which builds its decoder too."""
    try:
        find_convention(model, examples.inputs[:2], forward)
    except StraddledError:
        find_convention(model, examples.inputs[:2], forward, size=0)


def _set_chain(model: Any, examples: Examples | None, request: Request) -> Report:
    name = describe(request.initializer)
    inputs = _made_up_inputs(model, name) if examples is None else examples.inputs

    def build(architecture: Architecture) -> Network:
        rows = inputs.reshape(len(inputs), -1)
        width = architecture.widths[0]
        if rows.shape[1] != width:
            raise StraddledError(f"The first layer takes {width} values, but each row of data has {rows.shape[1]}.")
        train = partial(_train_as_autoencoder, request.initializer, rows, request.stream("start"))
        return build_network(request.initializer, architecture, rows, request.stream("weights"), train)

    convention = find_convention(model, inputs[:2], request.forward, size=0).giving(request.output)
    with only_noted_changes(model) as notes:
        notes |= set_chain(probed(model, convention, inputs), name, inputs, build)
    return report_on(model, notes)


def _made_up_inputs(model: Any, name: str) -> np.ndarray:
    """To run a model for which there is no data."""
    slots = adapter_for(model).slots(model)
    if not slots:
        raise StraddledError(f"{name} needs dense layers, and the model has none.")
    return np.random.default_rng(0).random((256, slots[0].shape.inputs), np.float32)


def _train_as_autoencoder(
    initializer: Initializer, rows: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    if network.architecture.widths[-1] != rows.shape[1]:
        raise StraddledError(f"{describe(initializer)} trains an autoencoder: it needs as many outputs as inputs.")
    config = TrainingConfig(initializer, loss="mse", optimizer="adam", learning_rate=0.001, batch_size=64)
    return train_briefly(config, rows, rows.mean(axis=0), rng, network, epochs)
