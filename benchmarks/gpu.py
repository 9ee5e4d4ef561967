"""The paper's whole MNIST experiment as one batched model, beside training its runs one by one in PyTorch.

It needs no MLflow, and reads MNIST from STRADDLED_DATA or downloads it.
"""

import argparse
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "src"))  # so that it also runs with nothing installed

import torch
from peers import WARM_UP, torch_epochs
from shapes import Shape

from straddled.comparison.summary import InitializerRuns, summarize
from straddled.data.named import NAMED
from straddled.data.splits import split
from straddled.initializers.registry import PAPER
from straddled.training.presets import config_for, preset_for
from straddled.training.stacked import Member, fit_together

PEER_EPOCHS = 5


def main(device, runs, epochs):
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU. To try this script without one: --device cpu --runs 1 --epochs 1")
    data = NAMED["mnist"]()
    configs = {name: config_for(data, name, device=device, epochs=epochs) for name in PAPER}
    members = [Member(config, run, lambda point: False) for config in configs.values() for run in range(runs)]
    split_of, results, began = partial(split, data, "minmax", 0), {}, time.perf_counter()
    while left := [at for at in range(len(members)) if at not in results]:  # once, if the card has room for them all
        results |= {left[at]: result for at, result in fit_together([members[at] for at in left], split_of).items()}
    ours = time.perf_counter() - began

    rows = split_of(0)
    loop = torch_epochs(rows.train, rows.validation, Shape(*rows.train.shape, 256), "sgd", device=device)
    ends = [time.perf_counter() for _ in islice(loop, WARM_UP + PEER_EPOCHS)]
    theirs = (ends[-1] - ends[WARM_UP - 1]) / PEER_EPOCHS * len(members) * epochs

    entries = [
        InitializerRuns(name, [results[at * runs + run] for run in range(runs)]) for at, name in enumerate(PAPER)
    ]
    table = summarize(entries, [], preset_for(data, None, {}).rule()).table
    print(table[["initializer", "converged_epoch", "converged_loss", "final_loss", "p_value"]].to_string(index=False))
    print(
        f"\n{len(members)} runs of {epochs:,} epochs on {torch.cuda.get_device_name() if device == 'cuda' else device}"
    )
    print(f"straddled: {ours:.0f} s, splits and starts included")
    print(f"PyTorch, one by one: {theirs:.0f} s ({theirs / ours:.1f}x), extrapolated from {PEER_EPOCHS} epochs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--epochs", type=int, default=1000)
    main(**vars(parser.parse_args()))
