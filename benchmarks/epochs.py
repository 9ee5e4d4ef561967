"""One model's epoch beside the peers' and the processor's limit: in turn, on one core, and by processor time.

Name peers to time only those: `epochs.py XLA torch.compile`.
"""

import sys
import time

import numpy as np
import pandas as pd
from measure import use_one_core
from peers import PEERS
from shapes import RATES, SHAPES
from sweep import peer_seconds, servers, settings
from tables import markdown

from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.training.loop import fit
from straddled.training.presets import config_for

FLOPS = 8e10  # in each of our trainings
FEWEST_EPOCHS = 5
ROUNDS = 2  # each side has its best, as a shared machine has slow spells
SIDE = 1536


def limit():
    """The best FLOP/s of a large float32 product, by OpenBLAS, MKL or oneDNN."""
    import torch

    array = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    tensor = torch.tensor(array)
    blocked = tensor.to_mkldnn()
    products = [lambda: array @ array, lambda: tensor @ tensor, lambda: torch.nn.functional.linear(blocked, blocked)]
    seconds = []
    for product in products * 2:
        began = time.process_time()
        product()
        seconds.append(time.process_time() - began)
    return 2 * SIDE**3 / min(seconds)


def our_seconds(shape, optimizer, activation):
    data = Dataset.of(shape.data())
    epochs = max(round(FLOPS / shape.flops), FEWEST_EPOCHS)
    config = config_for(data, "glorot_uniform", epochs=epochs, activation=activation, **settings(shape, optimizer))
    times = []
    fit(config, split(data, "minmax", 0), callback=lambda epoch: times.append(time.process_time()))
    return np.median(np.diff(times))


def one_round(processes):
    """For each job, the seconds of an epoch, its FLOPs, and the limit at that moment."""
    rows = {}
    for place, shape in enumerate(SHAPES):
        for optimizer in RATES:
            job = f"{shape}, {optimizer}"
            rows[job] = {
                "straddled": our_seconds(shape, optimizer, "relu"),
                **{peer: peer_seconds(processes[peer], place, optimizer) for peer in processes},
                "nothing skipped": our_seconds(shape, optimizer, "leaky_relu"),  # whose units never die
                "flops": shape.flops,
                "limit": limit(),
            }
            print(job, rows[job], file=sys.stderr, flush=True)
    return pd.DataFrame(rows).T


def main(peers):
    use_one_core()
    processes = {peer: servers(peer, 1, "process_time") for peer in peers}
    rounds = pd.concat([one_round(processes) for _ in range(ROUNDS)])
    for [process] in processes.values():
        process.communicate()
    best = rounds.groupby(level=0, sort=False).min()
    highest_limit = rounds.limit.max()  # a busy moment's would flatter us
    table = (1e3 * best[["straddled", *peers]]).map("{:.3g}".format)
    table["lead"] = (best[peers].min(axis=1) / best.straddled).map("{:.2f}x".format)
    table["of the limit"] = (best.flops / best["nothing skipped"] / highest_limit).map("{:.0%}".format)
    print(f"One model, in milliseconds an epoch:\n\n{markdown(table.reset_index(names='job'))}\n")
    print(f"The limit: {highest_limit / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PEERS))
