"""How far each engine is from the curves of the paper's own code, over all 1,000 epochs.

Usage: python benchmarks/parity.py synthetic_curves.csv
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from straddled.data.named import synthetic
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.training.config import TrainingConfig
from straddled.training.loop import fit

data = synthetic()
rows = split(replace(data, rows=data.rows[:4000], validation=replace(data, rows=data.rows[4000:])), "minmax", seed=0)
for engine in ("native", "torch", "keras"):
    for name, reference in pd.read_csv(sys.argv[1]).groupby("initializer"):
        history = fit(TrainingConfig(resolve(name), engine=engine), rows).history[1:]
        gaps = {key: float(np.abs(history[key] - reference[key]).max()) for key in ("train_loss", "val_loss")}
        print(engine, name, {key: f"{gap:.1e}" for key, gap in gaps.items()}, flush=True)
