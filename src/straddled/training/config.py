"""Everything that, with the data, determines a run."""

import math
from dataclasses import dataclass
from typing import Literal, cast

from ..core.errors import StraddledError
from ..core.options import as_texts, option, options_of, validate
from ..core.spelling import flag
from ..features.scaler import ScaleName
from ..initializers.contracts import Initializer
from ..initializers.registry import describe
from ..nn.activations import Activation, ActivationName
from ..nn.losses import LossName
from ..nn.network import Architecture
from .variants import DENSE_ONLY, Variants

# Keras's defaults, which are the paper's stack.
MOMENTUM = 0.9
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-7
ARCHITECTURES = ("dense", "conv", "classifier")
MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True)
class TrainingConfig(Variants):
    """The defaults are the paper's settings for its synthetic data."""

    initializer: Initializer
    layers: tuple[int, ...] = option(
        (64, 33, 64), "Hidden widths; the narrowest is the code. 64x3 is 64,64,64.", at_least=1
    )
    activation: ActivationName = option("relu", "The hidden layers' activation.")
    output: Literal["sigmoid", "linear"] = option("sigmoid", "The output layer's activation.")
    scale: ScaleName = option("minmax", "How each column is scaled.")
    loss: Literal[LossName, "cross_entropy"] = option(
        "rmse", "The loss of a row; rows are then averaged. cross_entropy predicts the label.", or_callable=True
    )
    optimizer: Literal["sgd", "momentum", "adam"] = option("sgd", "The optimiser.")
    learning_rate: float = option(0.1, "The step size.", above=0)
    batch_size: int | None = option(None, "Rows in each step.", at_least=1, none="full")
    epochs: int = option(1000, "Passes over the training rows.", at_least=0, at_most=1_000_000)
    patience: int | None = option(
        None, "Stop after this many epochs with no gain on tuning rows, and keep the best weights.", at_least=1
    )
    seed: int = option(0, "Decides the split, the weights and the batches.", at_least=0)
    architecture: str = option("dense", "dense, conv, classifier, or package.module:factory.", or_callable=True)
    engine: Literal["auto", "native", "torch", "keras"] = option("auto", "What does the arithmetic.")
    device: Literal["auto", "cpu", "cuda"] = option("auto", "auto takes a GPU for dense jobs that it would speed up.")

    def __post_init__(self) -> None:
        validate(self)
        supervised = self.loss == "cross_entropy" or callable(self.loss)
        if self.architecture in ARCHITECTURES and supervised != (self.architecture == "classifier"):
            losses = "cross_entropy" if self.architecture == "classifier" else "rmse, mse or bce"
            raise StraddledError(f"The {self.architecture} architecture takes the loss {losses}.")
        if self.scale == "standard" and self.bounded:
            raise StraddledError(
                "A sigmoid output lies between 0 and 1 and cannot reach standardised values. "
                "Use --output linear or --scale minmax."
            )
        if self.loss == "bce" and self.output != "sigmoid" and self.architecture in ARCHITECTURES:
            raise StraddledError("The bce loss needs outputs between 0 and 1. Use --output sigmoid --scale minmax.")
        if self.architecture != "dense" and (needy := [name for name in self.variants if name in DENSE_ONLY]):
            raise StraddledError(f"{flag(needy[0])} needs --architecture dense. Build it into your own model instead.")
        if self.tied and self.layers != self.layers[::-1]:
            raise StraddledError(f"--tied needs --layers that mirror, such as 64,33,64; got {self.texts['layers']}.")
        if self.code_noise and self.code_activation not in (None, "sigmoid"):
            raise StraddledError("--code-noise makes a sigmoid code binary. Leave out --code-activation.")

    @property
    def bounded(self) -> bool:
        """Whether the data must lie between 0 and 1. A user's own model has its own output."""
        return self.output == "sigmoid" and self.architecture in ("dense", "conv")

    @property
    def known_device(self) -> Literal["cpu", "cuda"]:
        """The CPU for auto, which only `device_for` turns into a GPU."""
        return "cuda" if self.device == "cuda" else "cpu"

    @property
    def reconstruction_loss(self) -> LossName:
        return cast(LossName, self.loss)

    def dense(self, columns: int) -> Architecture:
        widths, names = (columns, *self.layers, columns), [*[self.activation] * len(self.layers), self.output]
        code = self.code_activation or ("sigmoid" if self.code_noise else self.activation)
        names[Architecture(widths, ()).encoder_depth - 1] = code
        built = Architecture(widths, tuple(map(Activation, names)), self.tied)
        if built.weights > MAX_WEIGHTS:
            raise StraddledError(
                f"A network may have {MAX_WEIGHTS:,} weights, and this has {built.weights:,}. Use narrower --layers."
            )
        return built

    @property
    def texts(self) -> dict[str, str]:
        """Every setting, but for the variants that are off."""
        unused = options_of(Variants).keys() - self.variants
        return {"initializer": describe(self.initializer)} | {
            k: v for k, v in as_texts(self).items() if k not in unused
        }

    def batch(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def rate_in(self, epoch: int) -> float:
        """The learning rate of an epoch, counted from 1."""
        share = (1 + math.cos(math.pi * (epoch - 1) / max(self.epochs, 1))) / 2 if self.schedule == "cosine" else 1
        return self.learning_rate * share
