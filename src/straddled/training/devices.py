"""Where `--device auto` trains, and what holds while a run does."""

import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Literal

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError, require_extra
from .config import TrainingConfig

# The speeds by which the time on each is estimated. Those of the GPU are cautious guesses, not measurements.
CORE_FLOPS, GPU_FLOPS = 70e9, 3e12
GPU_START, GPU_STEP = 10.0, 0.0005  # seconds
TORCH_STEP = 0.0004  # on the CPU, where a regulariser rules out the native engine

PROBE = "import torch; torch.ones(1, device='cuda').item(); print(torch.cuda.mem_get_info()[0])"
RESIDENT_BYTES = 5  # for a value on the device: four, and one for whether it is blank
_GPU = threading.RLock()  # a Dask worker may have several threads


def usable_cores() -> int:
    """Respects affinity and a container's quota."""
    return int(joblib.cpu_count())


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """On one thread, so that the result does not depend on the number of cores; and alone on a GPU."""
    full = (import_module("torch").OutOfMemoryError,) if device == "cuda" else ()
    with _GPU if device == "cuda" else nullcontext(), threadpool_limits(1), np.errstate(all="ignore"):
        try:
            yield
        except full as error:
            raise StraddledError("The GPU is out of memory. Use a smaller --batch-size, or --device cpu.") from error


def device_for(
    config: TrainingConfig, shape: tuple[int, ...], runs: int = 1, cores: int = 1, together: int = 1
) -> Literal["cpu", "cuda"]:
    """`together` is how many of the runs could train as one model."""
    if config.device == "cuda":
        require_gpu()
    if config.device != "auto":
        return config.device
    if not gpu_is_faster(config, shape[0], shape[1], runs, cores, together):
        return "cpu"
    return "cuda" if _gpu_memory() > 2 * (RESIDENT_BYTES * shape[0] * shape[1] + run_bytes(config, *shape)) else "cpu"


def require_gpu() -> None:
    require_extra("torch")
    if not import_module("torch").cuda.is_available():
        raise StraddledError("--device cuda needs a GPU that PyTorch can use, and it sees none. Use --device cpu.")


def gpu_is_faster(config: TrainingConfig, rows: int, columns: int, runs: int, cores: int, together: int) -> bool:
    if config.architecture != "dense" or config.engine not in ("auto", "torch"):
        return False
    epochs = min(config.epochs, 4 * (config.patience or config.epochs))
    flops = 6 * config.dense(columns).weights * rows * epochs
    steps = epochs * -(-rows // config.batch(rows))
    one_core = flops / CORE_FLOPS + steps * TORCH_STEP * bool(config.regularizers or config.engine == "torch")
    return GPU_START + steps * GPU_STEP * -(-runs // together) + runs * flops / GPU_FLOPS < one_core * -(-runs // cores)


def run_bytes(config: TrainingConfig, rows: int, columns: int, held: int | None = None) -> int:
    """Roughly: weights with their copies and moments, the layers' values for the rows `held` at once, the order."""
    architecture, held = config.dense(columns), held or config.batch(rows)
    return 4 * (9 * architecture.weights + 8 * held * sum(architecture.widths) + 4 * rows)


def _gpu_memory() -> int:
    """The free bytes of a GPU that runs a kernel, or 0. Another process asks, so that this one holds none of it."""
    if not shutil.which("nvidia-smi"):  # importing PyTorch takes seconds
        return 0
    answer = subprocess.run([sys.executable, "-P", "-c", PROBE], capture_output=True, text=True, check=False)
    return 0 if answer.returncode else int(answer.stdout.split()[-1])
