"""Our training beside PyTorch, torch.compile, Keras and XLA, on all the cores of an idle machine.

For a sweep each peer gets one single-threaded process a core. For one model it gets the better of all cores and one.
A peer's time is its epochs alone, after compiling and warming up.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import ONE_THREAD, use_best_kernels
from peers import PEERS
from shapes import RATES, SHAPES
from tables import markdown

import straddled
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.training.devices import usable_cores
from straddled.training.loop import fit
from straddled.training.presets import config_for

SWEEP_FLOPS = 2.5e12  # for each core, in each of our sweeps
CORES = usable_cores()


def servers(peer, count, clock="perf_counter"):
    threads = ONE_THREAD if count > 1 else {}
    environment = os.environ | threads | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, Path(__file__).with_name("peers.py"), peer, clock]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return [subprocess.Popen(command, env=environment, **pipes) for _ in range(count)]


def peer_seconds(processes, place, optimizer):
    """For one epoch, with the processes at work together."""
    for line in (f"{place} {optimizer}", "go"):
        for process in processes:
            print(line, file=process.stdin, flush=True)
        answers = [process.stdout.readline() for process in processes]
    return np.mean(list(map(float, answers))) / len(processes)


def settings(shape, optimizer):
    options = {"layers": shape.layers, "batch_size": shape.batch, "learning_rate": RATES[optimizer]}
    return options | {"preset": "paper", "optimizer": optimizer, "device": "cpu"}


def our_model(shape, optimizer):
    """Seconds for one epoch, as `straddled train` runs it."""
    data, epochs = Dataset.of(shape.data()), max(round(2e11 / shape.flops), 5)
    config = config_for(data, "glorot_uniform", epochs=epochs, **settings(shape, optimizer))
    return np.median(np.diff(fit(config, split(data, "minmax", 0), cores=CORES).history.seconds))


def our_sweep(shape, optimizer):
    """Seconds for one epoch: of the epochs alone, and of the whole call, in which workers start and take baselines."""
    rows, runs = shape.data(), -(-CORES // 8)
    epochs, began = round(SWEEP_FLOPS * CORES / shape.flops / 8 / runs), time.perf_counter()
    summary = straddled.compare(rows, initializers="paper", runs=runs, epochs=epochs, **settings(shape, optimizer))
    whole = time.perf_counter() - began
    each = np.concatenate([np.diff(result.history.seconds) for entry in summary.entries for result in entry.results])
    return each.mean() / CORES, whole / len(each)


def main():
    use_best_kernels()
    many, single = ({peer: servers(peer, count) for peer in PEERS} for count in (CORES, 1))
    sweeps, models = [], []
    for place, shape in enumerate(SHAPES):
        for optimizer in RATES:
            job = {"job": f"{shape}, {optimizer}"}
            theirs = {peer: peer_seconds(many[peer], place, optimizer) for peer in PEERS}
            alone = {peer: min(peer_seconds(single[peer], place, optimizer), CORES * theirs[peer]) for peer in PEERS}
            one = our_model(shape, optimizer)
            epochs, whole = our_sweep(shape, optimizer)
            sweeps.append(
                job
                | {name: f"{1e3 * seconds:.3g}" for name, seconds in {"straddled": epochs, **theirs}.items()}
                | {"lead": f"{min(theirs.values()) / epochs:.2f}x ({min(theirs.values()) / whole:.2f}x)"}
            )
            models.append(
                job
                | {name: f"{1e3 * seconds:.3g}" for name, seconds in {"straddled": one, **alone}.items()}
                | {"lead": f"{min(alone.values()) / one:.2f}x"}
            )
            print(sweeps[-1], models[-1], file=sys.stderr, flush=True)
    for process in (process for form in (many, single) for processes in form.values() for process in processes):
        process.communicate()
    print(f"A sweep, in milliseconds an epoch; in brackets, for our whole call:\n\n{markdown(pd.DataFrame(sweeps))}\n")
    print(f"One model:\n\n{markdown(pd.DataFrame(models))}\n")


if __name__ == "__main__":
    main()
