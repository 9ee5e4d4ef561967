"""Processor seconds to fit and to score, beside PyOD's autoencoder and ONNX Runtime; and growth with the rows."""

import time
import tracemalloc
from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
from anomaly_tasks import task
from pyod.models.auto_encoder import AutoEncoder
from tables import FOLDER, markdown

import straddled

BATCH_SIZE = 4096  # the fastest for PyOD's scoring, of 1,024 to 65,536
SCORED_ROWS = 1_000_000


def seconds(call, rows):
    began = time.process_time()
    call(rows)
    return time.process_time() - began


def made_up(count, width):
    rng = np.random.default_rng(0)
    causes = width // 5
    rows = np.tanh(rng.standard_normal((count, causes), "f") @ rng.standard_normal((causes, width), "f") / 4)
    return rows + 0.05 * rng.standard_normal(rows.shape, "f")


def fitting():
    tables = [task("adbench", path.name, "one-class", 0).train for path in sorted(FOLDER.glob("anomaly/*.npz"))]
    fits = [lambda rows: straddled.Autoencoder().fit(rows), lambda rows: AutoEncoder(verbose=0).fit(rows)]
    times = [[seconds(fit, rows) for fit in fits] for rows in [tables[-1], *tables]]
    return [f"Fitting, mean of {len(tables)} sets", *np.mean(times[1:], axis=0)]  # the first turn loads the libraries


def scoring(width):
    rows = made_up(SCORED_ROWS, width)
    model = straddled.train(rows[:5000], jobs=1).model
    peer = partial(AutoEncoder(verbose=0).fit(rows[:500]).decision_function, batch_size=BATCH_SIZE)
    return [f"Scoring a million rows of {width} columns", seconds(model.assess, rows), seconds(peer, rows)]


def exported(width):
    rows = made_up(SCORED_ROWS, width).astype(float)
    model = straddled.train(rows[:5000], jobs=1).model
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(straddled.export(model, "onnx").SerializeToString(), options)
    calls = {"assess": model.assess, "ONNX Runtime": lambda rows: session.run(None, {"rows": rows})}
    whole = {f"{name}, s for a million rows": seconds(call, rows) for name, call in calls.items()}
    singly = {
        f"{name}, ms for one row": sum(seconds(call, row) for row in rows[:1000, None]) for name, call in calls.items()
    }
    return {"columns": width, **whole, **singly}


def growth(count):
    rows = made_up(count, 12)
    tracemalloc.start()
    spent = seconds(lambda rows: straddled.train(rows, epochs=1, jobs=1).model.assess(rows), rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"rows": f"{count:,}", "seconds to train one epoch and score": round(spent, 2), "MB": round(peak / 1e6)}


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    table = pd.DataFrame([fitting(), scoring(12), scoring(100)], columns=["", "straddled", "PyOD"])
    print(markdown(table.assign(times=table.PyOD / table.straddled).round(2)), end="\n\n", flush=True)
    print(markdown(pd.DataFrame([exported(12), exported(100)]).round(2)), end="\n\n", flush=True)
    print(markdown(pd.DataFrame([growth(100_000), growth(1_000_000)])))
