"""CSV to CSV with pandas and PyOD, at the fastest settings that we found: `peer_predict.py MODEL FILE OUT`."""

import sys

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import torch

if __name__ == "__main__":
    model, source, target = sys.argv[1:]
    torch.set_num_threads(1)  # its layers are too small for more to help
    detector = joblib.load(model)  # which scale.py has just saved
    # In chunks this is faster than the whole file by pandas' Arrow engine, and rows in C order score faster.
    chunks = pd.read_csv(source, chunksize=20_000, dtype="float32")
    parts = [detector.decision_function(np.ascontiguousarray(chunk), batch_size=1024) for chunk in chunks]
    scores = np.concatenate(parts)
    pyarrow.csv.write_csv(pa.table({"score": scores, "is_anomaly": scores > detector.threshold_}), target)
