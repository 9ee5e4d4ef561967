"""CSV to CSV with pandas and PyOD, at the fastest settings that we found: `peer_predict.py MODEL FILE OUT`."""

import sys

import joblib
import pandas as pd
import pyarrow as pa
import pyarrow.csv

if __name__ == "__main__":
    model, source, target = sys.argv[1:]
    detector = joblib.load(model)  # which scale.py has just saved
    rows = pd.read_csv(source, engine="pyarrow").to_numpy("float32")
    scores = detector.decision_function(rows, batch_size=4096)
    pyarrow.csv.write_csv(pa.table({"score": scores, "is_anomaly": scores > detector.threshold_}), target)
