"""The jobs that the sweep benchmark times."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from straddled.data.named import synthetic

RATES = {"sgd": 0.1, "adam": 0.001}


class Shape(NamedTuple):
    rows: int  # for training; a quarter as many validate
    columns: int
    batch: int
    layers: tuple[int, ...] = (64, 33, 64)
    output: str = "sigmoid"

    @property
    def widths(self):
        return [self.columns, *self.layers, self.columns]

    @property
    def flops(self):
        """In the matrix products of one epoch, validation included."""
        sizes = [inputs * outputs for inputs, outputs in pairwise(self.widths)]
        return 2 * self.rows * (3.25 * sum(sizes) - sizes[0])

    def data(self):
        """The paper's synthetic data, or rows with 20 hidden causes; between 0 and 1."""
        rng = np.random.default_rng(0)
        causes = rng.random((self.rows * 5 // 4, 20))
        values = synthetic().rows if self.columns == 100 else np.tanh(causes @ rng.normal(size=(20, self.columns)))
        return np.float32((values - values.min(axis=0)) / np.ptp(values, axis=0))

    def __str__(self):
        return f"{self.rows:,} x {self.columns:,}, batch {self.batch:,}" + ", deep" * (len(self.layers) > 3)


SHAPES = [
    Shape(4000, 100, 4000),
    Shape(4000, 100, 32),
    Shape(14080, 784, 256),
    Shape(4000, 2400, 4000),
    Shape(8000, 12, 64, (64, 4, 64)),
    Shape(4096, 256, 256, (512, 512, 512, 64, 512, 512, 512)),
]
