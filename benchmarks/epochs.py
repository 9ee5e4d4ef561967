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


def our_epoch(shape, optimizer):
    """Its seconds, and its FLOPs without those of dead units, some of which we skip."""
    data = Dataset.of(shape.data())
    epochs = max(round(FLOPS / shape.flops), 4)
    config = config_for(data, "glorot_uniform", epochs=epochs, **settings(shape, optimizer))
    times = []
    result = fit(config, split(data, "minmax", 0), callback=lambda epoch: times.append(time.process_time()))
    living = shape._replace(layers=np.subtract(shape.layers, result.dead_units))
    return np.median(np.diff(times)), living.flops


def main(peers):
    use_one_core()
    processes = {peer: servers(peer, 1, "process_time") for peer in peers}
    rows, limits, rates = [], [], []
    for place, shape in enumerate(SHAPES):
        for optimizer in RATES:
            theirs = {peer: peer_seconds(processes[peer], place, optimizer) for peer in peers}
            ours, flops = our_epoch(shape, optimizer)
            limits.append(limit())
            rates.append(flops / ours)
            times = {name: f"{1e3 * seconds:.3g}" for name, seconds in {"straddled": ours, **theirs}.items()}
            rows.append({"job": f"{shape}, {optimizer}", **times, "lead": f"{min(theirs.values()) / ours:.2f}x"})
            print(rows[-1], f"{rates[-1] / 1e9:.0f} of {limits[-1] / 1e9:.0f} GFLOP/s", file=sys.stderr, flush=True)
    for [process] in processes.values():
        process.communicate()
    shares = [f"{rate / max(limits):.0%}" for rate in rates]  # of the best limit, as a busy moment's would flatter us
    print(
        f"One model, in milliseconds an epoch:\n\n{markdown(pd.DataFrame(rows).assign(**{'of the limit': shares}))}\n"
    )
    print(f"The limit: {min(limits) / 1e9:.0f} to {max(limits) / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PEERS))
