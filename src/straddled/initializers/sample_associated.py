"""An initializer that leans the way one epoch of training goes."""

import numpy as np

from ..core.options import option
from ..nn.network import Architecture, Network
from .contracts import Trainer, draw_kernels
from .registry import register
from .variance import GlorotUniform


@register("sample_associated")
class SampleAssociated:
    """Train Glorot's W0 for an epoch to get W1; start from keep W0 + step (W1 - W0) (Yang and He 2020)."""

    keep: float = option(0.9, "The weight of the random draw.", above=0, search=(0.5, 1.5))
    step: float = option(0.3, "The weight of the first epoch's change.", at_least=0, search=(0.0, 1.0))

    def build_by_training(self, architecture: Architecture, train: Trainer, rng: np.random.Generator) -> Network:
        before = architecture.with_kernels(draw_kernels(GlorotUniform(), architecture.shapes, rng))
        after = train(before, 1)
        pairs = zip(before.arrays.values(), after.arrays.values(), strict=True)
        return before.with_arrays([self.keep * w0 + self.step * (w1 - w0) for w0, w1 in pairs])
