"""The PyTorch engine: any architecture, the regularisers, and the GPU."""

import numpy as np

from ....nn.network import Network
from ...blueprint import Checkpoint
from ...config import TrainingConfig
from .. import Engine
from .modules import ModuleEngine
from .stack import Resident, Stack


def engine(network: Network | Checkpoint, config: TrainingConfig, fill: np.ndarray) -> Engine:
    return DenseEngine(network, config, fill) if isinstance(network, Network) else ModuleEngine(network, config, fill)


class DenseEngine:
    """A stack of one."""

    def __init__(self, network: Network, config: TrainingConfig, fill: np.ndarray) -> None:
        self.stack, self.fill = Stack([network], config), fill
        self.held: dict[int, tuple[np.ndarray, Resident]] = {}  # holding an array keeps its id its own

    def epoch(self, rows: np.ndarray, order: np.ndarray, batch_size: int, rate: float) -> float:
        return float(self.stack.epoch(self._resident(rows), order[None], batch_size, [rate])[0])

    def loss(self, rows: np.ndarray) -> float:
        return float(self.stack.losses(self._resident(rows))[0])

    def network(self) -> Network:
        return self.stack.network(0)

    def _resident(self, rows: np.ndarray) -> Resident:
        if id(rows) not in self.held:
            self.held[id(rows)] = rows, Resident([rows], [self.fill], [0], self.stack.device)
        return self.held[id(rows)][1]
