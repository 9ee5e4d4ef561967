"""Where `--device auto` trains."""

import shutil
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from ..core.errors import StraddledError
from .recipe import Recipe

# The speeds by which the time on each is estimated. Those of the GPU are cautious guesses, not measurements.
CORE_FLOPS, GPU_FLOPS = 70e9, 3e12
GPU_START, GPU_STEP = 10.0, 0.0005  # seconds
TORCH_STEP = 0.0004  # on the CPU, where a regulariser rules out the native engine


def device_for(recipe: Recipe, shape: tuple[int, ...], runs: int = 1, cores: int = 1) -> Literal["cpu", "cuda"]:
    if recipe.device == "cuda" and not import_module("torch").cuda.is_available():
        raise StraddledError("--device cuda needs a GPU that PyTorch can use, and it sees none. Use --device cpu.")
    if recipe.device != "auto":
        return recipe.device
    return "cuda" if gpu_is_faster(recipe, shape[0], shape[1], runs, cores) and _has_gpu() else "cpu"


def gpu_is_faster(recipe: Recipe, rows: int, columns: int, runs: int, cores: int) -> bool:
    if recipe.architecture != "dense" or recipe.engine not in ("auto", "torch"):
        return False
    epochs = min(recipe.epochs, 4 * (recipe.patience or recipe.epochs))
    flops = 6 * recipe.dense(columns).weights * rows * epochs
    steps = epochs * -(-rows // (recipe.batch_size or rows))
    one_core = flops / CORE_FLOPS + steps * TORCH_STEP * bool(recipe.regularizers or recipe.engine == "torch")
    return GPU_START + steps * GPU_STEP + runs * flops / GPU_FLOPS < one_core * -(-runs // cores)


def _has_gpu() -> bool:
    # The driver's own program is looked for first, as importing PyTorch takes seconds.
    return bool(shutil.which("nvidia-smi") and find_spec("torch") and import_module("torch").cuda.is_available())
