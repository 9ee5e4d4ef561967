from types import SimpleNamespace

import numpy as np
import pytest

from straddled.data.splits import split
from straddled.detection.packaging import package
from straddled.nn.activations import Activation
from straddled.nn.network import Layer, Network


@pytest.fixture(scope="session")
def fitted():
    """Packages a small untrained network, for tests of all that lies around it."""

    def fit(data, scale="standard"):
        kernel = np.random.default_rng(0).normal(scale=0.3, size=(data.shape[1], 2))
        layers = [Layer.of(each, np.zeros(each.shape[1]), Activation("linear")) for each in (kernel, kernel.T)]
        return package(SimpleNamespace(network=Network(tuple(layers))), split(data, scale, seed=0), data)

    return fit
