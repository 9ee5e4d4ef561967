"""Give a framework's model its first weights, and lend a little training to the initialisers that ask for it."""

from functools import partial
from typing import Any

import numpy as np

from ..adapters.chains import set_network
from ..adapters.kernels import set_kernels
from ..adapters.slots import Report
from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..data.splits import Split
from ..initializers.contracts import Initializer, KernelInitializer, build_network, needs_data
from ..initializers.registry import describe
from ..nn.losses import imputed
from ..nn.network import Architecture, Network
from .config import TrainingConfig
from .engines import engine_maker, run_epoch

SHOWN_CELLS = 50_000_000  # the most values that a data-driven initialiser sees


def shown_rows(config: TrainingConfig, split: Split, run: int) -> np.ndarray:
    """The training rows that the initialiser may see, with their blanks filled; none, if it needs none."""
    most = SHOWN_CELLS // split.train.shape[1] if needs_data(config.initializer) else 0
    return imputed(sample(split.train, most, stream(config.seed, "start", run)), split.fill)


def initialize_model(
    model: Any, initializer: Initializer, examples: np.ndarray | None, seed: int | None, run: int = 0
) -> Report:
    """`examples` are training inputs, shaped as the model takes them."""
    rng = stream(seed, "weights", run)
    if isinstance(initializer, KernelInitializer):
        return set_kernels(model, initializer, rng)
    name = describe(initializer)
    if examples is None and needs_data(initializer):
        raise StraddledError(f"{name} starts from the data. Pass the training rows as data=rows.")

    def build(architecture: Architecture) -> Network:
        width = architecture.widths[0]
        rows = np.empty((0, width), np.float32) if examples is None else examples.reshape(len(examples), -1)
        if rows.shape[1] != width:
            raise StraddledError(f"The first layer takes {width} values, but each row of data has {rows.shape[1]}.")
        train = partial(_train_as_autoencoder, initializer, rows, stream(seed, "start", run))
        return build_network(initializer, architecture, rows, rng, train)

    return set_network(model, name, examples, build)


def train_briefly(
    config: TrainingConfig, rows: np.ndarray, fill: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    engine = engine_maker(config)(network, config, fill)
    for _ in range(epochs):
        run_epoch(engine, config, rows, rng)
    trained: Network = engine.weights()
    return trained


def _train_as_autoencoder(
    initializer: Initializer, rows: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    if network.architecture.widths[-1] != rows.shape[1]:
        raise StraddledError(f"{describe(initializer)} trains an autoencoder: it needs as many outputs as inputs.")
    config = TrainingConfig(initializer, loss="mse", optimizer="adam", learning_rate=0.001, batch_size=64)
    return train_briefly(config, rows, rows.mean(axis=0), rng, network, epochs)
