"""Everything that, with the data, determines a run."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, cast

from ..core.errors import StraddledError
from ..core.options import as_texts, option, options_of, validate
from ..core.spelling import spelled
from ..features.scaler import ScaleName
from ..initializers.contracts import Initializer
from ..initializers.registry import describe
from ..nn.activations import Activation, ActivationName
from ..nn.losses import LossName
from ..nn.network import Architecture, bottleneck
from .optimizers import OPTIMIZERS
from .variants import DENSE_ONLY, Variants

OptimizerName = str if TYPE_CHECKING else Literal[*OPTIMIZERS]
ARCHITECTURES = ("dense", "conv", "classifier")  # ours; any other is the user's own model
MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True)
class TrainingConfig(Variants):
    """The defaults are the paper's settings for its synthetic data."""

    initializer: Initializer
    layers: tuple[int, ...] = option(
        (64, 33, 64), "Hidden widths, with the latent space in the middle. 64x3 is 64,64,64.", at_least=1
    )
    activation: ActivationName = option("relu", "The hidden layers' activation.")
    output: Literal["sigmoid", "linear", "logits", "values"] = option(
        "sigmoid", "The output layer's activation. For your own model: logits if the loss applies the sigmoid."
    )
    scale: ScaleName = option("minmax", "How each column is scaled.")
    loss: Literal[LossName, "cross_entropy", "own"] = option(
        "rmse",
        "The loss of a row. cross_entropy predicts the label; own is your model's, as a VAE's ELBO.",
        or_callable=True,
    )
    optimizer: OptimizerName = option("sgd", "The optimiser. soap is second-order, and needs far fewer epochs.")  # type: ignore[valid-type]
    learning_rate: float = option(0.1, "The step size.", above=0)
    batch_size: int | None = option(None, "Rows in each step.", at_least=1, none="full")
    epochs: int = option(1000, "Passes over the training rows.", at_least=0, at_most=1_000_000)
    patience: int | None = option(
        None, "Early stopping: end after this many epochs with no gain, and keep the best weights.", at_least=1
    )
    seed: int = option(0, "Decides the split, the weights and the batches.", at_least=0)
    architecture: str = option("dense", "dense, conv, classifier, or package.module:factory.", or_callable=True)
    forward: str | None = option(
        None, "package.module:function, from your model and a batch to the reconstruction.", or_callable=True
    )
    engine: Literal["auto", "native", "torch", "keras"] = option("auto", "What does the arithmetic.")
    device: Literal["auto", "cpu", "cuda"] = option("auto", "auto takes a GPU for dense jobs that it would speed up.")

    def __post_init__(self) -> None:
        validate(self)
        self._check_loss()
        self._check_variants()

    @property
    def classifies(self) -> bool:
        return self.loss == "cross_entropy"

    @property
    def is_users(self) -> bool:
        """Whether the model is the user's own."""
        return self.architecture not in ARCHITECTURES

    @property
    def reconstruction_loss(self) -> LossName:
        return cast(LossName, self.loss)

    @property
    def bounded(self) -> bool:
        """Whether the data must lie between 0 and 1. A user's own model has its own output."""
        return self.output == "sigmoid" and not self.is_users and not self.classifies

    @property
    def known_device(self) -> Literal["cpu", "cuda"]:
        """The CPU for auto, which only `device_for` turns into a GPU."""
        return "cuda" if self.device == "cuda" else "cpu"

    @property
    def texts(self) -> dict[str, str]:
        """Every setting, but for the variants and `forward` where they are off."""
        unused = options_of(Variants).keys() - self.variants
        if not self.forward:
            unused.add("forward")
        settings = {name: text for name, text in as_texts(self).items() if name not in unused}
        return {"initializer": describe(self.initializer), **settings}

    def dense(self, columns: int) -> Architecture:
        """The dense autoencoder that these settings describe, for rows of that many columns."""
        widths = (columns, *self.layers, columns)
        names = [self.activation] * len(self.layers)
        code = bottleneck(widths) - 1
        names[code] = self.code_activation or ("sigmoid" if self.code_noise else self.activation)
        architecture = Architecture(
            widths, tuple(map(Activation, [*names, cast(ActivationName, self.output)])), self.tied
        )
        if architecture.weights > MAX_WEIGHTS:
            raise StraddledError(
                f"A network may have {MAX_WEIGHTS:,} weights, and this has {architecture.weights:,}. "
                f"Use narrower {spelled('layers')}."
            )
        return architecture

    def batch(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def rate_in(self, epoch: int) -> float:
        """The learning rate of an epoch, counted from 1."""
        if self.schedule == "constant":
            return self.learning_rate
        progress = (epoch - 1) / max(self.epochs, 1)
        return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2

    def _check_loss(self) -> None:
        if self.is_users:
            return
        if self.forward or self.output in ("logits", "values") or self.loss == "own":
            raise StraddledError(
                f"{spelled('forward')}, {spelled('loss', 'own')} and the outputs logits and values describe your own "
                f"model. Pass {spelled('architecture')}, a function that makes it."
            )
        is_classifier = self.architecture == "classifier"
        if is_classifier != (self.classifies or callable(self.loss)):
            losses = "cross_entropy" if is_classifier else "rmse, mse or bce"
            raise StraddledError(f"The {self.architecture} architecture takes the loss {losses}.")
        if self.scale in ("standard", "robust") and self.bounded:
            values = "standardised" if self.scale == "standard" else "robustly scaled"
            raise StraddledError(
                f"A sigmoid output lies between 0 and 1 and cannot reach {values} values. "
                f"Use {spelled('output', 'linear')} or {spelled('scale', 'minmax')}."
            )
        if self.loss == "bce" and self.output != "sigmoid":
            raise StraddledError(
                "The bce loss needs outputs between 0 and 1. "
                f"Use {spelled('output', 'sigmoid')} and {spelled('scale', 'minmax')}."
            )

    def _check_variants(self) -> None:
        for name in self.variants:
            if name in DENSE_ONLY and self.architecture != "dense":
                raise StraddledError(
                    f"{spelled(name)} needs {spelled('architecture', 'dense')}. Build it into your own model instead."
                )
        if self.tied and self.layers != self.layers[::-1]:
            raise StraddledError(
                f"{spelled('tied', True)} needs {spelled('layers')} that mirror, such as 64,33,64; "
                f"got {self.texts['layers']}."
            )
        if self.code_noise and self.code_activation not in (None, "sigmoid"):
            raise StraddledError(
                f"{spelled('code_noise')} makes a sigmoid code binary. Leave out {spelled('code_activation')}."
            )
