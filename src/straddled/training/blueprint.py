"""Networks that only a framework can run: conv, classifier and users' own."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters.slots import adapter_for, framework_of
from ..core.blocks import blocks
from ..core.errors import StraddledError, require_extra, unknown
from ..core.seeds import stream
from ..data.dataset import Dataset
from ..data.packing import Packing
from .config import ARCHITECTURES, TrainingConfig


@dataclass(frozen=True)
class Blueprint:
    """How to make a recipe's model afresh for some data. Unlike the model, it can go to a worker."""

    config: TrainingConfig
    columns: int
    image_shape: tuple[int, ...] | None
    classes: int
    packing: Packing | None  # None for an autoencoder

    @classmethod
    def of(cls, config: TrainingConfig, data: Dataset) -> "Blueprint":
        columns, classifies = data.shape[1], config.loss == "cross_entropy" and not data.packing
        if classifies and not len(data.classes):
            raise StraddledError("A classifier needs --label, naming a column of classes with no blanks.")
        if config.architecture == "conv" and not data.image_shape:
            raise StraddledError("conv needs images: mnist, fashion-mnist, or an array of shape (rows, height, width).")
        packing = Packing((columns,)) if classifies else data.packing
        return cls(
            config,
            data.packing.input_shape[-1] if data.packing else columns,
            data.image_shape,
            len(data.classes),
            packing,
        )

    def make(self, run: int = 0) -> Any:
        """The frameworks are seeded too, for dropout and for the weights that no initialiser sets."""
        factory, seed = self._factory(), int(stream(self.config.seed, "framework", run).integers(2**31))
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        if "keras" in sys.modules:
            sys.modules["keras"].utils.set_random_seed(seed)
        return factory()

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.packing.unpack(rows)[0] if self.packing else rows

    def _factory(self) -> Callable[[], Any]:
        config, factory = self.config, self.config.architecture
        if factory in ARCHITECTURES:
            require_extra("torch")
            from .modules import ConvolutionalAutoencoder, classifier

            if factory == "classifier":
                return lambda: classifier(self.columns, config.layers, self.classes, config.activation)
            shape = self.image_shape or ()
            return lambda: ConvolutionalAutoencoder(shape, config.layers, config.activation, config.output)
        found = factory if callable(factory) else _imported(factory)
        try:
            inspect.signature(found).bind()
        except TypeError:  # it asks for the number of columns
            return lambda: found(self.columns)
        return found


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
    """A framework's model as plain arrays. It answers as a `Network` does."""

    blueprint: Blueprint
    framework: str
    arrays: dict[str, np.ndarray]
    kernels: list[np.ndarray]  # as (fan in, outputs) matrices, to look at
    has_encoder: bool

    @classmethod
    def of(cls, blueprint: Blueprint, model: Any) -> "Checkpoint":
        adapter = adapter_for(model)
        kernels = [slot.kernel.read().astype("f").reshape(slot.shape.fan_in, -1) for slot in adapter.slots(model)]
        return cls(blueprint, framework_of(model), adapter.state(model), kernels, hasattr(model, "encoder"))

    def model(self) -> Any:
        adapter_for(model := self.blueprint.make()).restore(model, self.arrays)
        return model

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self._through(rows, encode=False)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        return self._through(rows, encode=True)

    def _through(self, rows: np.ndarray, encode: bool) -> np.ndarray:
        adapter = adapter_for(model := self.model())
        part = model.encoder if encode else model
        outputs = [adapter.infer(part, self.blueprint.inputs(rows[at])) for at in blocks(*rows.shape)]
        return np.concatenate(outputs).reshape(len(rows), -1)
