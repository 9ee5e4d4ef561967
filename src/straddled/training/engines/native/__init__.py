"""The default engine: compiled by Numba, for plain dense autoencoders on the CPU."""

import numpy as np

from ....nn.network import Network
from ...config import TrainingConfig
from .sharded import ShardedEngine
from .single import NativeEngine

# The least that a shard of a batch must have, to repay handing it to a thread.
SHARD_ROWS, SHARD_FLOPS = 128, 60e6
MOST_SHARDS, MOST_GRADIENTS = 16, 100_000_000  # values, in all the shards' gradients

DenseEngine = NativeEngine


def engine_for_cores(network: Network, config: TrainingConfig, fill: np.ndarray, rows: int, cores: int) -> NativeEngine:
    """The shards depend on the job alone, so that the result is the same on any number of cores."""
    batch = config.batch(rows)
    weights = network.architecture.weights
    most = min(batch / SHARD_ROWS, 6 * weights * batch / SHARD_FLOPS, MOST_GRADIENTS / weights, MOST_SHARDS)
    if most < 2:
        return NativeEngine(network, config, fill)
    return ShardedEngine(network, config, fill, 2 ** int(np.log2(most)), cores)
