"""Give a network its start: ours as plain arrays, or a framework's model in place."""

from functools import partial
from typing import Any

import numpy as np

from ..adapters.chains import set_network
from ..adapters.kernels import set_kernels
from ..adapters.slots import Report
from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..initializers.contracts import Initializer, KernelInitializer, build_network, needs_data
from ..initializers.registry import describe
from ..nn.losses import imputed
from ..nn.network import Architecture, Network
from .config import TrainingConfig
from .engines import engine_maker, run_epoch

SHOWN_CELLS = 50_000_000  # the most values that a data-driven start sees


def shown_rows(config: TrainingConfig, rows: np.ndarray, fill: np.ndarray, run: int) -> np.ndarray:
    most = SHOWN_CELLS // rows.shape[1] if needs_data(config.initializer) else 0
    return imputed(sample(rows, most, stream(config.seed, "start", run)), fill)


def start_network(config: TrainingConfig, rows: np.ndarray, fill: np.ndarray, run: int) -> Network:
    network = build_network(
        config.initializer,
        config.dense(rows.shape[1]),
        shown_rows(config, rows, fill, run),
        stream(config.seed, "weights", run),
        partial(_train_briefly, config, rows, fill, stream(config.seed, "start", run)),
    )
    return network.tied if config.tied else network


def start_model(model: Any, start: Initializer, examples: np.ndarray | None, seed: int | None, run: int = 0) -> Report:
    """`examples` are training inputs, shaped as the model takes them."""
    rng = stream(seed, "weights", run)
    if isinstance(start, KernelInitializer):
        return set_kernels(model, start, rng)
    if examples is None and needs_data(start):
        raise StraddledError(f"{describe(start)} starts from the data. Pass the training rows as data=rows.")

    def build(architecture: Architecture) -> Network:
        width = architecture.widths[0]
        rows = np.empty((0, width), np.float32) if examples is None else examples.reshape(len(examples), -1)
        if rows.shape[1] != width:
            raise StraddledError(f"The first layer takes {width} values, but each row of data has {rows.shape[1]}.")

        def train(network: Network, epochs: int) -> Network:
            if architecture.widths[-1] != width:
                raise StraddledError(f"{describe(start)} trains an autoencoder: it needs as many outputs as inputs.")
            config = TrainingConfig(start, loss="mse", optimizer="adam", learning_rate=0.001, batch_size=64)
            return _train_briefly(config, rows, rows.mean(axis=0), stream(seed, "start", run), network, epochs)

        return build_network(start, architecture, rows, rng, train)

    return set_network(model, describe(start), examples, build)


def _train_briefly(
    config: TrainingConfig, rows: np.ndarray, fill: np.ndarray, rng: np.random.Generator, network: Network, epochs: int
) -> Network:
    engine = engine_maker(config)(network, config, fill)
    for _ in range(epochs):
        run_epoch(engine, config, rows, rng)
    return engine.network()
