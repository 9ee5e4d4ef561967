"""The dense autoencoder: a chain of layers as plain arrays, which any engine can train."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..analysis.dead_units import dead_units
from ..core.errors import StraddledError
from ..core.seeds import stream
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.splits import Split
from ..initializers.contracts import Initializer, build_network, needs_data
from ..initializers.registry import resolve
from ..nn.network import Architecture, Network
from .config import TrainingConfig
from .engines import Engine, engine_maker, engine_name, train_briefly
from .shown import shown_rows

TRIED_ROWS = 64
NATIVE_BLOCK = 512  # the most rows that the native engine holds at once


@dataclass(frozen=True)
class DenseModel:
    config: TrainingConfig
    columns: int

    can_stack = True
    reconstructs = True
    has_encoder = True
    notes = ()

    @classmethod
    def of(cls, config: TrainingConfig, data: Dataset) -> "DenseModel":
        if data.packing:
            raise StraddledError(
                f"Targets need your own model. Pass {spelled('architecture')}, a function that makes it."
            )
        return cls(config, data.shape[1])

    @property
    def architecture(self) -> Architecture:
        return self.config.dense(self.columns)

    @property
    def weight_count(self) -> int:
        return self.architecture.weights

    def check(self, initializers: Sequence[Initializer], make_split: Callable[[], Split]) -> None:
        engine_name(self.config)
        fitted = list(filter(needs_data, initializers))
        if not (self.config.tied and fitted):  # only then can an initialiser refuse the shape
            return
        split = make_split()
        few = replace(split, train=split.train[:TRIED_ROWS])
        for initializer in fitted:
            replace(self, config=replace(self.config, initializer=initializer, device="cpu")).initialize(few, 0)

    def random_state(self, run: int) -> AbstractContextManager[None]:
        return nullcontext()  # all its randomness comes from streams of its own

    def warm_up(self, split: Split) -> None:
        _warm_up(engine_name(self.config), self.config.known_device, self.config.optimizer)

    def initialize(self, split: Split, run: int) -> Network:
        config = self.config
        rows = shown_rows(config, split, run)
        train = partial(train_briefly, config, split.train, split.fill, stream(config.seed, "start", run))
        network = build_network(config.initializer, self.architecture, rows, stream(config.seed, "weights", run), train)
        return network.tied if config.tied else network

    def engine(self, weights: Any, split: Split, cores: int | None) -> Engine:
        return engine_maker(self.config, rows=len(split.train), cores=cores)(weights, self.config, split.fill)

    def restore(self, arrays: Mapping[str, np.ndarray], run: int) -> Network:
        return self.architecture.with_arrays(list(arrays.values()))

    def latent_size(self, split: Split) -> int:
        return self.architecture.code_width

    def dead_units(self, weights: Any, rows: np.ndarray) -> list[int]:
        return dead_units(weights, rows)

    def run_bytes(self, rows: int) -> int:
        """The weights with their copies and moments, the layers' values for the rows held at once, and the order."""
        held = NATIVE_BLOCK if engine_name(self.config) == "native" else self.config.batch(rows)
        return 4 * (9 * self.weight_count + 8 * held * sum(self.architecture.widths) + 4 * rows)


@cache
def _warm_up(engine: Any, device: Any, optimizer: str) -> None:
    config = TrainingConfig(resolve("identity"), (2,), optimizer=optimizer, engine=engine, device=device)
    rows = np.eye(2, dtype=np.float32)
    network = config.dense(2).with_kernels([rows, rows])
    train_briefly(config, rows, rows[0], np.random.default_rng(0), network, 1)
