"""Units that carry nothing."""

import numpy as np

from ..nn.network import Network


def dead_units(network: Network, rows: np.ndarray) -> list[int]:
    """For each hidden layer, the number of units that give the same value for every row."""
    counts = []
    for layer in network.layers[:-1]:
        rows = layer(rows)
        is_constant = (rows == rows[0]).all(axis=0)
        counts.append(int(np.count_nonzero(is_constant)))
    return counts
