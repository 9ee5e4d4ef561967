"""Where the device `auto` trains, and what holds while a run does."""

import math
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError, require_extra
from ..core.spelling import spelled
from .dense import DenseModel
from .trainable import Trainable

# The speeds by which the time on each is estimated. Those of the GPU are cautious guesses, not measurements.
CORE_FLOPS, GPU_FLOPS = 70e9, 3e12
GPU_START, GPU_STEP = 20.0, 0.0005  # seconds; the start includes the trial
TORCH_STEP = 0.0004  # on the CPU, where a regulariser rules out the native engine

TRIAL_SECONDS = 120
RESIDENT_BYTES = 5  # for a value on the device: four, and one for whether it is blank
_GPU = threading.RLock()  # a Dask worker may have several threads


def usable_cores() -> int:
    """Respects affinity and a container's quota."""
    return int(joblib.cpu_count())


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """On one thread, so that the result does not depend on the number of cores; and alone on a GPU."""
    on_gpu = device == "cuda"
    out_of_memory = (import_module("torch").OutOfMemoryError,) if on_gpu else ()
    with _GPU if on_gpu else nullcontext(), threadpool_limits(1), np.errstate(all="ignore"):
        try:
            yield
        except out_of_memory as error:
            raise StraddledError(
                f"The GPU is out of memory. Use a smaller {spelled('batch_size')}, or {spelled('device', 'cpu')}."
            ) from error


def device_for(model: Trainable, rows: int, runs: int = 1, cores: int = 1, together: int = 1) -> Literal["cpu", "cuda"]:
    """`together` is how many of the runs could train as one model."""
    device = model.config.device
    if device == "cuda":
        require_gpu()
    if device != "auto":
        return device
    if not (isinstance(model, DenseModel) and gpu_is_faster(model, rows, runs, cores, together)):
        return "cpu"
    on_torch = replace(model, config=replace(model.config, engine="torch"))
    free = trusted_gpu_memory()
    return "cuda" if free and free > 2 * (RESIDENT_BYTES * rows * model.columns + on_torch.run_bytes(rows)) else "cpu"


def require_gpu() -> None:
    require_extra("torch")
    if not import_module("torch").cuda.is_available():
        raise StraddledError(
            f"{spelled('device', 'cuda')} needs a GPU that PyTorch can use, and it sees none. "
            f"Use {spelled('device', 'cpu')}."
        )


def gpu_is_faster(model: Trainable, rows: int, runs: int, cores: int, together: int) -> bool:
    config = model.config
    if config.engine not in ("auto", "torch"):
        return False
    epochs = min(config.epochs, 4 * config.patience) if config.patience else config.epochs
    flops = 6 * model.weight_count * rows * epochs
    steps = epochs * math.ceil(rows / config.batch(rows))
    one_core = flops / CORE_FLOPS
    if config.torch_only or config.engine == "torch":
        one_core += steps * TORCH_STEP
    gpu_seconds = GPU_START + steps * GPU_STEP * math.ceil(runs / together) + runs * flops / GPU_FLOPS
    return gpu_seconds < one_core * math.ceil(runs / cores)


@cache
def trusted_gpu_memory() -> int:
    """The free bytes of a GPU on which a short training agrees with the CPU's, or else 0.

    Another process runs the trial, so that this one holds none of the card, and outlives a crash of its driver.
    """
    if not shutil.which("nvidia-smi"):  # importing PyTorch takes seconds
        return 0
    source = str(Path(__file__).parents[2])  # which `mlflow run` has not installed
    search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), source]))
    command = [sys.executable, "-P", "-m", f"{__package__}.gpu_trial"]
    try:
        environment = os.environ | {"PYTHONPATH": search_path}
        printed = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL, timeout=TRIAL_SECONDS)
    except subprocess.SubprocessError:
        return 0
    return int(printed.split()[-1])
