"""A sweep through `straddled compare` beside plain PyTorch and Keras, on the same cores.

Ours is the whole process: start-up, baselines, MLflow, figures and models. A peer is only its epochs, with no
start-up and no logging: its mean over a shorter stretch, after warming up, times the sweep's epochs.
Each peer runs as one process on all cores, as people write it, and as one single-threaded process for each core.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import run
from tables import markdown

from straddled.data.named import synthetic
from straddled.experiments.executor import THREAD_SETTINGS, usable_cores

# Training rows, columns, batch size, epochs, and runs of each of the paper's eight initialisers.
SHAPES = [(4000, 100, 4000, 1000, 4), (4000, 100, 32, 500, 1), (14080, 784, 256, 60, 1), (4000, 2400, 4000, 60, 1)]
WARM_UP = 2


def peer_seconds(peer, path, batch, epochs, processes):
    """For one epoch, with all cores at work."""
    limits = dict.fromkeys([*THREAD_SETTINGS, "TF_NUM_INTEROP_THREADS"], "1") if processes > 1 else {}
    command = [sys.executable, Path(__file__).with_name("peers.py"), peer, path, str(batch), str(epochs + WARM_UP)]
    started = [
        subprocess.Popen(command, env=os.environ | limits, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for _ in range(processes)
    ]
    return np.mean([json.loads(process.communicate()[0])[WARM_UP:] for process in started]) / processes


def main():
    table, cores = [], usable_cores()
    with tempfile.TemporaryDirectory() as folder:
        compare = [sys.executable, "-m", "straddled", "compare", "--preset", "paper", "--initializers", "paper"]
        run([*compare, "--runs", 1, "--epochs", 1], folder)  # creates the store and compiles the engine
        for rows, columns, batch, epochs, runs in SHAPES:
            values = synthetic().rows if columns == 100 else np.random.default_rng(0).random((rows * 5 // 4, columns))
            np.save(path := Path(folder, "rows.npy"), np.float32((values - values.min(0)) / np.ptp(values, axis=0)))
            options = ["--data", path, "--batch-size", batch, "--epochs", epochs, "--runs", runs]
            seconds, megabytes = run([*compare, *options], folder)
            row = {
                "shape": f"{rows:,} x {columns:,}, batch {batch:,}",
                "sweep": f"{8 * runs} x {epochs:,} epochs",
                "straddled": f"{seconds:.0f} s, {megabytes:,.0f} MB",
            }
            for peer, title, share in (("torch", "PyTorch", 0.25), ("keras", "Keras", 0.03)):
                for processes, form in ((1, ""), (cores, ", a process a core")):
                    stretch = max(round(share * epochs), 6)
                    theirs = peer_seconds(peer, path, batch, stretch, processes) * 8 * runs * epochs
                    row[title + form] = f"{theirs:.0f} s ({theirs / seconds:.1f}x)"
            table.append(row)
            print(row, file=sys.stderr, flush=True)
        print(markdown(pd.DataFrame(table)))
        print(f"\n--help: {run([*compare[:3], '--help'], folder)[0]:.2f} s; {cores} cores")


if __name__ == "__main__":
    main()
