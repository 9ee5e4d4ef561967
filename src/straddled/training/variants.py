"""The variants of an autoencoder, as settings of the one loop. Each is off by default."""

from dataclasses import dataclass
from typing import Literal

from ..core.options import option, options_of
from ..nn.activations import ActivationName

ANY_ENGINE = ("code_activation", "schedule", "weight_decay")  # only the torch engine has the others
NOT_REGULARIZERS = ("code_activation", "schedule", "tied")  # a tied network is tied from the start
DENSE_ONLY = ("code_activation", "dropout", "code_noise", "code_l1", "tied")  # these have to know the layers


@dataclass(frozen=True, kw_only=True)
class Variants:
    code_activation: ActivationName | None = option(None, "The code layer's activation, if it differs.", none="same")
    schedule: Literal["constant", "cosine"] = option("constant", "cosine lowers the learning rate to 0 by the end.")
    noise: float = option(0.0, "Denoising: Gaussian noise of this size on scaled inputs.", at_least=0, search=(0, 0.3))
    masking: float = option(0.0, "Denoising: the share of inputs set to 0.", at_least=0, at_most=0.95, search=(0, 0.3))
    dropout: float = option(
        0.0,
        "The share of hidden units dropped; a code between other layers is spared.",
        at_least=0,
        at_most=0.95,
        search=(0, 0.3),
    )
    code_noise: float = option(0.0, "Gaussian noise before a sigmoid code, which makes it binary; try 4.", at_least=0)
    code_l1: float = option(0.0, "The penalty on the sum of a code's absolute values.", at_least=0, search=(0, 0.001))
    l1: float = option(0.0, "The penalty on the sum of the kernels' absolute values.", at_least=0, search=(0, 0.00001))
    l2: float = option(0.0, "The penalty on the sum of the kernels' squares.", at_least=0, search=(0, 0.0001))
    weight_decay: float = option(
        0.0, "Each step shrinks every weight by this times the learning rate, as in AdamW.", at_least=0
    )
    max_norm: float | None = option(None, "The greatest length of a unit's incoming weights.", above=0)
    tied: bool = option(False, "Whether the decoder's kernels are the encoder's, transposed.")

    @property
    def variants(self) -> list[str]:
        """The names of those that are on."""
        return [name for name, field in options_of(Variants).items() if getattr(self, name) != field.default]

    @property
    def torch_only(self) -> list[str]:
        return [name for name in self.variants if name not in ANY_ENGINE]

    @property
    def regularizers(self) -> list[str]:
        """Those that give up some of the clean loss in training, on purpose."""
        return [name for name in self.variants if name not in NOT_REGULARIZERS]
