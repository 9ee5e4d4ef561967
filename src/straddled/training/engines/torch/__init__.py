"""The PyTorch engine: any architecture, the regularisers, and the GPU."""

from .modules import ModelEngine
from .stack import DenseEngine

__all__ = ["DenseEngine", "ModelEngine"]
