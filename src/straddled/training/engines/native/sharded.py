"""One model on several cores: each batch is cut into shards, whose gradients are then summed."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from ....nn.network import Network
from ...config import TrainingConfig
from .passes import accumulate
from .single import NativeEngine, aligned
from .updates import update
from .workspace import GRADIENTS


class ShardedEngine(NativeEngine):
    def __init__(self, network: Network, config: TrainingConfig, fill: np.ndarray, shards: int, cores: int) -> None:
        super().__init__(network, config, fill, shards)
        work = self.work
        threads = min(cores, shards)
        self.pool = ThreadPoolExecutor(threads)  # its threads end when it is collected
        equal_parts = np.linspace(0, work.state.shape[1], threads + 1)  # of the weights
        self.span_cuts = list(pairwise(np.searchsorted(work.spans["start"], equal_parts).tolist()))
        self.shards = [
            work._replace(
                gradient=GRADIENTS + at,
                live=work.live.copy(),
                signals=aligned(*work.signals.shape),
                scratch=aligned(1, len(work.scratch))[0],
            )
            for at in range(shards)
        ]

    def _sweep(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        loss = 0.0
        for step, first in enumerate(range(0, len(order), batch_size), self.steps + 1):
            batch = order[first : first + batch_size]
            loss += self._accumulate(rows, batch, 1 / len(batch))
            self._update(rate, step)
        return loss

    def _update(self, rate: float, step: int) -> None:
        """Each thread takes its spans, and a shard's scratch."""
        list(self.pool.map(lambda work, cut: update(work, rate, step, *cut), self.shards, self.span_cuts))

    def _accumulate(self, rows: np.ndarray, order: np.ndarray, weight: float) -> float:
        cuts = _cuts(len(order), len(self.shards))
        return sum(self.pool.map(lambda work, cut: accumulate(work, rows, order, *cut, weight), self.shards, cuts))


def _cuts(count: int, parts: int) -> list[tuple[int, int]]:
    return list(pairwise(count * part // parts for part in range(parts + 1)))
