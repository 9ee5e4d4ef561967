"""Does `pca` help the autoencoders that people have? See `python benchmarks/zoo --help`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # The libraries read these as they load.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "TF_NUM_INTRAOP", "TF_NUM_INTEROP"):
        os.environ[f"{library}_THREADS"] = "1"
    os.environ.update(KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="2", CUDA_VISIBLE_DEVICES="-1")
    sys.path[0] = str(Path(__file__).parents[1])

    import torch

    from zoo.command import main

    torch.set_flush_denormal(True)  # as TensorFlow does; without it, dead units slow Adam down
    main()
