"""Time a command as a whole process."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress

import psutil


def run(command, folder, **environment):
    """Returns the seconds, and the peak megabytes of all its processes together (shared pages counted once)."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")} | environment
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
