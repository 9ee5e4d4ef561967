"""Models that only PyTorch or Keras can run: conv, classifier and users' own."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters.randomness import seeded
from ..adapters.slots import adapter_for, framework_of, infer
from ..core.blocks import blocks
from ..core.errors import StraddledError, require_extra, unknown
from ..core.seeds import stream
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.packing import Packing
from ..data.splits import Split
from ..initializers.contracts import Initializer
from ..initializers.registry import describe
from ..nn.losses import imputed
from ..nn.probing import Examples
from .config import ARCHITECTURES, TrainingConfig
from .engines import Engine, engine_maker, engine_name, run_epoch
from .initializing import Request, initialize_model
from .shown import shown_rows

TRIED_ROWS = 64
_warmed_up: set[tuple[str, str]] = set()  # the architectures and devices that this process has run


@dataclass(frozen=True)
class FrameworkModel:
    """How to make the model afresh. Unlike the model itself, this can go to a worker."""

    config: TrainingConfig
    columns: int
    image_shape: tuple[int, ...] | None
    classes: int
    packing: Packing | None  # how a row holds inputs and targets; None for an autoencoder

    can_stack = False
    weight_count = 0

    @classmethod
    def of(cls, config: TrainingConfig, data: Dataset) -> "FrameworkModel":
        if config.architecture == "conv" and not data.image_shape:
            raise StraddledError("conv needs images: mnist, fashion-mnist, or an array of shape (rows, height, width).")
        if data.packing:
            return cls(config, data.packing.input_shape[-1], data.image_shape, len(data.classes), data.packing)
        if config.classifies and not len(data.classes):
            raise StraddledError(f"A classifier needs {spelled('label')}, naming a column of classes with no blanks.")
        columns = data.shape[1]
        packing = Packing((columns,)) if config.classifies else None
        return cls(config, columns, data.image_shape, len(data.classes), packing)

    @property
    def reconstructs(self) -> bool:
        return not (self.packing or callable(self.config.loss))

    @cached_property
    def framework(self) -> str:
        with seeded(0):
            return framework_of(self._factory()())

    @property
    def has_encoder(self) -> bool:
        return hasattr(self.make(), "encoder")

    def make(self, run: int = 0) -> Any:
        """On the CPU, and seeded for the run: for dropout, and for the weights that no initialiser sets."""
        with self.random_state(run):
            model = self._factory()()
        return adapter_for(model).on_cpu(model)

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.packing.unpack(rows)[0] if self.packing else rows

    def check(self, initializers: Sequence[Initializer], make_split: Callable[[], Split]) -> None:
        engine_name(self.config, self.framework)
        split = make_split()
        architecture = self.config.texts["architecture"]
        for initializer in initializers:
            config = replace(self.config, initializer=initializer, device="cpu")  # the GPU may be a cluster's
            try:
                replace(self, config=config)._rehearse(split, train=initializer is initializers[0])
            except StraddledError as error:
                name = describe(initializer)
                raise StraddledError(f"{name} cannot serve the architecture {architecture}. {error}") from error
            except Exception as error:  # the user's own code, and whatever its framework raises
                shape = ", ".join(map(str, self.inputs(split.train[:1]).shape[1:]))
                cause = " ".join(str(error).split())[:200]
                raise StraddledError(
                    f"{architecture} failed on a batch of shape (rows, {shape}): {cause}. Its output must match its "
                    f"input or targets, or with {spelled('loss', 'cross_entropy')} be a logit for each class."
                ) from error

    def random_state(self, run: int) -> AbstractContextManager[None]:
        return seeded(int(stream(self.config.seed, "framework", run).integers(2**31)), self.framework)

    def warm_up(self, split: Split) -> None:
        key = (self.config.texts["architecture"], self.config.known_device)
        if key not in _warmed_up:
            _warmed_up.add(key)
            self._rehearse(split, train=True)

    def initialize(self, split: Split, run: int) -> "Checkpoint":
        model = self.make(run)
        inputs = self.inputs(shown_rows(self.config, split, run))
        examples = Examples(inputs, inputs.reshape(len(inputs), -1), len(split.train)) if len(inputs) else None
        # Weights that are fresh from the factory are not worth a check, for which rows would have to be held out.
        request = Request(self.config.initializer, self.config.seed, run, output="values", checks=False)
        initialize_model(model, examples, request)
        return Checkpoint.of(self, run, model)

    def engine(self, weights: Any, split: Split, cores: int | None) -> Engine:
        return engine_maker(self.config, self.framework)(weights, self.config, split.fill)

    def restore(self, arrays: Mapping[str, np.ndarray], run: int) -> "Checkpoint":
        model = self.make(run)
        adapter = adapter_for(model)
        if [array.shape for array in adapter.state(model).values()] != [array.shape for array in arrays.values()]:
            raise StraddledError(
                f"Your model has changed since the comparison began. Leave out {spelled('resume')} to start afresh."
            )
        adapter.restore(model, dict(arrays))
        return Checkpoint.of(self, run, model)

    def latent_size(self, split: Split) -> int:
        if not self.has_encoder:
            return 0
        return Checkpoint.of(self, 0, self.make()).encode(imputed(split.train[:2], split.fill)).shape[1]

    def dead_units(self, weights: Any, rows: np.ndarray) -> list[int]:
        return []

    def run_bytes(self, rows: int) -> int:
        return 0

    def _rehearse(self, split: Split, train: bool) -> None:
        """Initialise the model from a few rows, and with `train` take an epoch on them."""
        few = replace(split, train=split.train[:TRIED_ROWS])
        with self.random_state(0):
            weights = self.initialize(few, 0)
            if train:
                engine = self.engine(weights, few, None)
                engine.loss(few.train)
                run_epoch(engine, self.config, few.train, np.random.default_rng(0))

    def _factory(self) -> Callable[[], Any]:
        config = self.config
        if config.architecture in ARCHITECTURES:
            require_extra("torch")
            from .architectures import ConvolutionalAutoencoder, classifier

            if config.architecture == "classifier":
                return partial(classifier, self.columns, config.layers, self.classes, config.activation)
            shape = self.image_shape or ()
            return partial(ConvolutionalAutoencoder, shape, config.layers, config.activation, config.output)
        factory = config.architecture if callable(config.architecture) else _imported(config.architecture)
        try:
            inspect.signature(factory).bind()
        except TypeError:  # it asks for the number of columns
            return partial(factory, self.columns)
        return factory


def _imported(name: str) -> Any:
    if ":" not in name:
        raise unknown("architecture", name, [*ARCHITECTURES, "package.module:factory"])
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise StraddledError(f"{name} cannot be imported ({error}). Install it, or run from its folder.") from error


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The weights of a framework's model in one run, as plain arrays."""

    trainable: FrameworkModel
    run: int
    arrays: dict[str, np.ndarray]
    kernels: list[np.ndarray]

    @classmethod
    def of(cls, trainable: FrameworkModel, run: int, model: Any) -> "Checkpoint":
        adapter = adapter_for(model)
        kernels = [slot.kernel.read().astype(np.float32) for slot in adapter.slots(model)]
        return cls(trainable, run, adapter.state(model), [kernel.reshape(-1, kernel.shape[-1]) for kernel in kernels])

    def model(self) -> Any:
        """A new model with these weights."""
        model = self.trainable.make(self.run)
        adapter = adapter_for(model)
        adapter.restore(model, self.arrays)
        return model.eval() if self.trainable.framework == "torch" else model

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self._through(self.model(), rows)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        return self._through(self.model(), rows, "encoder")

    def _through(self, model: Any, rows: np.ndarray, part: str | None = None) -> np.ndarray:
        forward = getattr(model, part) if part else model
        with self.trainable.random_state(self.run):
            outputs = [infer(model, self.trainable.inputs(rows[at]), forward) for at in blocks(*rows.shape)]
        return np.concatenate(outputs).reshape(len(rows), -1)
