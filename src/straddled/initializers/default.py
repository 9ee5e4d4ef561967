"""Doing nothing: the contestant that every other has to beat."""

import numpy as np

from ..nn.network import Architecture, Network
from .registry import register


@register("default")
class Default:
    """Leaves a model as its framework built it. For our own dense network it is PyTorch's rule."""

    needs_data = False

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network:
        arrays = []
        for shape in architecture.shapes:
            limit = shape.fan_in**-0.5
            arrays += [rng.uniform(-limit, limit, shape.axes), rng.uniform(-limit, limit, shape.outputs)]
        return architecture.with_arrays(arrays)
