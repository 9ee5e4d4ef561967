"""The estimator's way to ask whether a column is a feature."""

import numpy as np

from ..features.numbers import NumberReader, Tally
from ..features.profile import Profile


class Column(Profile):
    def __init__(self, name: str, chunks: list[np.ndarray], numbers: int, strays: int) -> None:
        super().__init__(name, NumberReader(), chunks)
        self.reader.tallies[name] = Tally(numbers=numbers, strays=strays)
