"""Models that only PyTorch or Keras can run: conv, classifier and users' own."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..adapters.conventions import Convention
from ..adapters.randomness import seeded
from ..adapters.slots import adapter_for, infer
from ..core.blocks import blocks
from ..core.errors import StraddledError, listing
from ..core.seeds import stream
from ..core.spelling import spelled
from ..data.dataset import Dataset
from ..data.packing import Packing
from ..data.splits import Split
from ..initializers.contracts import Initializer, ModelInitializer
from ..initializers.registry import describe
from ..nn.losses import imputed
from ..nn.probing import Examples
from .calling import Calling, of_autoencoder, of_classifier, of_supervised
from .config import TrainingConfig
from .engines import Engine, engine_maker, engine_name, run_epoch
from .factories import factory_for, function_of
from .initializing import Request, initialize_model
from .objective import takes_logits
from .shown import shown_rows

TRIED_ROWS = JUDGING_ROWS = 64
_warmed_up: set[tuple[str, str]] = set()  # the architectures and devices that this process has run
_callings: WeakKeyDictionary[Dataset, dict[tuple, Calling]] = WeakKeyDictionary()  # finding one takes a few passes


@dataclass(frozen=True)
class FrameworkModel:
    """How to make the model afresh, and call it. Unlike the model itself, this can go to a worker."""

    config: TrainingConfig
    factory: Callable[[], Any]
    calling: Calling
    packing: Packing | None  # how a row holds inputs and targets; None where they are the same

    can_stack = False
    weight_count = 0

    @classmethod
    def of(cls, config: TrainingConfig, data: Dataset) -> "FrameworkModel":
        packing = data.packing
        if config.classifies and not packing:
            if not len(data.classes):
                raise StraddledError(
                    f"A classifier needs {spelled('label')}, naming a column of classes with no blanks."
                )
            packing = Packing((data.shape[1],))
        factory = factory_for(config, data)
        known = _callings.setdefault(data, {})
        kind_of_loss = config.loss if callable(config.loss) else config.classifies
        key = (config.architecture, config.forward, config.output, kind_of_loss)
        if key not in known:
            with seeded(0):
                known[key] = _find_calling(config, data, partial(_on_cpu, factory))
        return cls(config, factory, known[key], packing)

    @property
    def framework(self) -> str:
        return self.calling.framework

    @property
    def is_autoencoder(self) -> bool:
        return not self.packing or self.packing.denoises

    @property
    def reconstructs(self) -> bool:
        return not (self.packing or callable(self.config.loss) or self.config.loss == "own")

    @property
    def has_encoder(self) -> bool:
        return bool(self.calling.encoding)

    @property
    def notes(self) -> tuple[str, ...]:
        config = self.config
        if not config.is_users:
            return ()
        scaling = "unscaled" if config.scale == "none" else f"scaled by {spelled('scale', config.scale)}"
        own_loss = self.calling.own_loss
        loss = own_loss.words if own_loss and config.loss == "own" else config.texts["loss"]
        shape = listing(self.calling.layout.taken)
        return (f"Your model gets batches of shape (rows, {shape}), {scaling}. The loss is {loss}.",)

    def make(self, run: int = 0) -> Any:
        """On the CPU, and seeded for the run: for dropout, and for the weights that no initialiser sets."""
        with self.random_state(run):
            return self.calling.built(_on_cpu(self.factory))

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """As the model takes them."""
        inputs: np.ndarray = self.calling.layout.arrange(self.packing.unpack(rows)[0] if self.packing else rows)
        return inputs

    def inputs_and_targets(self, rows: np.ndarray, fill: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, targets = self.packing.unpack(rows) if self.packing else (imputed(rows, fill), rows)
        arrange = self.calling.layout.arrange
        return arrange(inputs), arrange(targets) if self.is_autoencoder else targets

    def check(self, initializers: Sequence[Initializer], make_split: Callable[[], Split]) -> None:
        engine_name(self.config, self.framework)
        split = make_split()
        self._check_loss(split)
        architecture = self.config.texts["architecture"]
        for initializer in initializers:
            config = replace(self.config, initializer=initializer, device="cpu")  # the GPU may be a cluster's
            try:
                replace(self, config=config)._rehearse(split, train=initializer is initializers[0])
            except StraddledError as error:
                name = describe(initializer)
                raise StraddledError(f"{name} cannot serve the architecture {architecture}. {error}") from error
            except Exception as error:  # the user's own code, and whatever its framework raises
                shape = listing(self.calling.layout.taken)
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
        """A fitted start has to beat the model's own weights: on training rows, so that it can fit them all."""
        model = self.make(run)
        convention = self.calling.convention
        output: Any = "logits" if convention.logits else "values"
        request = Request(self.config.initializer, self.config.seed, run, convention.forward, output, checks=False)
        examples = self._examples(split, run)
        if not (examples and self.is_autoencoder and isinstance(self.config.initializer, ModelInitializer)):
            initialize_model(model, examples, request)
            return Checkpoint.of(self, run, model)
        own = Checkpoint.of(self, run, model)
        own_error = self._error(model, examples[:JUDGING_ROWS])
        initialize_model(model, examples, request)
        return Checkpoint.of(self, run, model) if self._error(model, examples[:JUDGING_ROWS]) < own_error else own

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

    def _examples(self, split: Split, run: int) -> Examples | None:
        rows = shown_rows(self.config, split, run)
        if not len(rows):
            return None
        rows = stream(self.config.seed, "examples", run).permutation(rows)  # a folder has them class by class
        inputs, targets = self.inputs_and_targets(rows, split.fill)
        wanted = targets if self.is_autoencoder else inputs
        return Examples(inputs, wanted.reshape(len(rows), -1), len(split.train))

    def _error(self, model: Any, examples: Examples) -> float:
        outputs = infer(model, examples.inputs, partial(self.calling.convention.reconstruct, model))
        return float(np.square(outputs.reshape(examples.targets.shape) - examples.targets).mean())

    def _check_loss(self, split: Split) -> None:
        config = self.config
        if config.loss == "own" and not self.calling.own_loss:
            raise StraddledError(
                "The model has no loss of its own: it returns no loss, and no mean and log variance, and adds none. "
                f"Leave out {spelled('loss')}, or pass a function."
            )
        if self.calling.is_bounded or not self.is_autoencoder:
            return
        as_logits = f"If they are logits, pass {spelled('output', 'logits')}"
        if config.loss == "bce":
            raise StraddledError(f"The bce loss needs outputs between 0 and 1, and the model's are not. {as_logits}.")
        may_apply_sigmoid = (callable(config.loss) or config.loss == "own") and config.output != "values"
        if may_apply_sigmoid and np.nanmin(split.train) >= 0 and np.nanmax(split.train) <= 1:
            doubt = "The data lies between 0 and 1, and the model's outputs do not. They are taken as values."
            warnings.warn(f"{doubt} {as_logits}; if not, {spelled('output', 'values')}.", stacklevel=2)


def _on_cpu(factory: Callable[[], Any]) -> Any:
    model = factory()
    return adapter_for(model).on_cpu(model)


def _find_calling(config: TrainingConfig, data: Dataset, make: Callable[[], Any]) -> Calling:
    forward = function_of(config.forward, "forward", ["package.module:function"])
    if data.packing and not data.packing.denoises:
        return of_supervised(make, data.packing, forward)
    if config.classifies:
        return of_classifier(make, data.entry_shape, forward)
    logits = config.output == "logits" or takes_logits(config.loss)
    return of_autoencoder(make, data.entry_shape, forward, logits, seeks_loss=not callable(config.loss))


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
        calling = self.trainable.calling
        outputs = self._through(calling.convention, rows)
        return calling.layout.as_rows(outputs) if self.trainable.is_autoencoder else outputs

    def encode(self, rows: np.ndarray) -> np.ndarray:
        assert self.trainable.calling.encoding
        return self._through(self.trainable.calling.encoding, rows)

    def _through(self, convention: Convention, rows: np.ndarray) -> np.ndarray:
        model = self.model()
        forward = partial(convention.reconstruct, model)
        with self.trainable.random_state(self.run):
            outputs = [infer(model, self.trainable.inputs(rows[at]), forward) for at in blocks(*rows.shape)]
        return np.concatenate(outputs).reshape(len(rows), -1)
