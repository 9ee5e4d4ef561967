"""Our training beside PyTorch, torch.compile, Keras, XLA and a large matrix product, in one run on the same cores.

For a sweep each peer gets one single-threaded process a core. For one model it gets the better of all cores and one.
A peer's time is its epochs alone, after compiling and warming up.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS
from shapes import RATES, SHAPES
from tables import markdown
from threadpoolctl import threadpool_limits

import straddled
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.parallel.local import THREAD_SETTINGS
from straddled.training.devices import usable_cores
from straddled.training.loop import fit
from straddled.training.presets import config_for

SWEEP_FLOPS = 2.5e12  # for each core, in each of our sweeps
CORES = usable_cores()


def limit():
    """FLOP/s of NumPy's float32 product of two 2,048 x 2,048 matrices, on every core at once."""
    square = np.random.default_rng(0).random((2048, 2048), np.float32)

    def rate(_):
        out, ends = np.empty_like(square), [time.perf_counter()]
        for _ in range(7):
            np.matmul(square, square, out=out)
            ends.append(time.perf_counter())
        return 2 * 2048**3 / np.median(np.diff(ends))

    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        return sum(pool.map(rate, range(CORES)))


def servers(peer, count):
    threads = dict.fromkeys([*THREAD_SETTINGS, "TF_NUM_INTEROP_THREADS"], "1") if count > 1 else {}
    environment = os.environ | threads | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, Path(__file__).with_name("peers.py"), peer]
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
    many, single = ({peer: servers(peer, count) for peer in PEERS} for count in (CORES, 1))
    sweeps, models, limits, rates = [], [], [], []
    for place, shape in enumerate(SHAPES):
        for optimizer in RATES:
            job = {"job": f"{shape}, {optimizer}"}
            theirs, alone = (
                {peer: peer_seconds(form[peer], place, optimizer) for peer in PEERS} for form in (many, single)
            )
            alone = {peer: min(alone[peer], CORES * theirs[peer]) for peer in PEERS}
            one = our_model(shape, optimizer)
            limits.append(limit())
            epochs, whole = our_sweep(shape, optimizer)
            rates.append((shape.flops / epochs, shape.flops / whole))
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
    for row, (alone, whole) in zip(sweeps, rates, strict=True):  # the best limit, as a busy moment's would flatter us
        row["of the limit"] = f"{alone / max(limits):.0%} ({whole / max(limits):.0%})"
    print(f"A sweep, in milliseconds an epoch; in brackets, for our whole call:\n\n{markdown(pd.DataFrame(sweeps))}\n")
    print(f"One model:\n\n{markdown(pd.DataFrame(models))}\n")
    print(f"The limit on {CORES} cores: {min(limits) / 1e9:.0f} to {max(limits) / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
