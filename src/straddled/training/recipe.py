"""Everything that, with the data, determines a run."""

from dataclasses import dataclass
from typing import Literal, cast

from ..core.activations import Activation, ActivationName
from ..core.errors import StraddledError
from ..core.losses import LossName
from ..core.network import Architecture
from ..core.options import as_texts, option, validate
from ..initializers.contracts import Start
from ..initializers.registry import describe
from ..models.scaler import ScaleName

# Keras's defaults, which are the paper's stack.
MOMENTUM = 0.9
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-7
ARCHITECTURES = ("dense", "conv", "classifier")
MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's settings for its synthetic data."""

    initializer: Start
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
    device: Literal["auto", "cpu", "cuda"] = option("auto", "Where; cuda needs the torch engine.")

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

    @property
    def bounded(self) -> bool:
        """Whether the data must lie between 0 and 1. A user's own model has its own output."""
        return self.output == "sigmoid" and self.architecture in ("dense", "conv")

    @property
    def reconstruction_loss(self) -> LossName:
        return cast(LossName, self.loss)

    def dense(self, columns: int) -> Architecture:
        hidden = (Activation(self.activation),) * len(self.layers)
        built = Architecture((columns, *self.layers, columns), (*hidden, Activation(self.output)))
        if (weights := sum(shape.inputs * shape.outputs for shape in built.shapes)) > MAX_WEIGHTS:
            raise StraddledError(
                f"A network may have {MAX_WEIGHTS:,} weights, and this one has {weights:,}. Use narrower --layers."
            )
        return built

    @property
    def texts(self) -> dict[str, str]:
        return {"initializer": describe(self.initializer), **as_texts(self)}
