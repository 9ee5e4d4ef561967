"""Time a command as a whole process, and give every side of a race the same processor."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from straddled.parallel.local import THREAD_SETTINGS

ONE_THREAD = dict.fromkeys([*THREAD_SETTINGS, "TF_NUM_INTEROP_THREADS"], "1")
# Each of these can hold a library to older instructions than the processor has.
PINS = (
    *("OPENBLAS_CORETYPE", "MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR", "ATEN_CPU_CAPABILITY", "NPY_DISABLE_CPU_FEATURES"),
    *("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "XLA_FLAGS", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"),
)


def use_best_kernels(**settings):
    """Libraries read their settings as they load, so where these differ the script starts again."""
    wanted = {key: value for key, value in os.environ.items() if key not in PINS} | settings
    if wanted != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, wanted)


def use_one_core():
    """For this process and its children. XLA has threads that no setting limits."""
    use_best_kernels(**ONE_THREAD, TF_CPP_MIN_LOG_LEVEL="3")
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:1])


def processor_seconds():
    """Of the commands that have ended so far."""
    times = os.times()
    return times.children_user + times.children_system


def run(command, folder, **environment):
    """Returns the seconds, and the peak megabytes of all its processes together (shared pages counted once)."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package does not compile its source on every run
    environment = inherited | environment
    with tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment | {"MLFLOW_DISABLE_TELEMETRY": "true"},
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            with suppress(psutil.TimeoutExpired):
                failed = process.wait(0.25)
                break
        if failed:
            log.seek(0)
            raise SystemExit(log.read())
    return time.perf_counter() - began, peak / 1e6
