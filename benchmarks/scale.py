"""Time and memory on long tables of 100 columns, through each interface, beside PyOD's scoring.

`scale.py` measures everything, and `scale.py csv` only `predict` from CSV to CSV, in turns with pandas and PyOD.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from urllib.request import Request, urlopen

import joblib
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from measure import processor_seconds, run
from pyod.models.auto_encoder import AutoEncoder
from tables import markdown

import straddled

COMMAND = [sys.executable, "-m", "straddled"]
PORT = "5081"
ROOT = Path(__file__).resolve().parents[1]
PEER = [sys.executable, ROOT / "benchmarks" / "peer_predict.py", "peer.joblib", "rows.csv", "peer.csv"]


def timed(call, rows):
    began = time.perf_counter()
    call(rows)
    return f"{time.perf_counter() - began:.3g} s"


def write_rows(count, folder):
    rng = np.random.default_rng(0)
    rows = np.tanh(rng.standard_normal((count, 20), "f") @ rng.standard_normal((20, 100), "f") / 4)
    rows += 0.05 * rng.standard_normal(rows.shape, "f")
    np.save(folder / "rows.npy", rows)
    pyarrow.csv.write_csv(pa.table({f"x{at}": column for at, column in enumerate(rows.T)}), folder / "rows.csv")
    return rows


def side_by_side(count, folder, turns=3):
    """The best of a few turns each."""
    rows = write_rows(count, folder)
    straddled.train(pd.DataFrame(rows[:20_000]).add_prefix("x")).model.save(folder / "model")
    joblib.dump(AutoEncoder(verbose=0).fit(rows[:1000]), folder / "peer.joblib")
    del rows
    commands = {"`predict`": [*COMMAND, "predict", "model", "rows.csv", "--out", "scores.csv"], "pandas and PyOD": PEER}
    runs = []
    for _ in range(turns):
        for name, command in commands.items():
            before = processor_seconds()
            seconds, megabytes = run(command, folder)
            runs.append([name, seconds, processor_seconds() - before, megabytes, psutil.getloadavg()[0]])
            print(runs[-1], file=sys.stderr, flush=True)
    table = pd.DataFrame(runs, columns=["", "seconds", "processor seconds", "MB", "load"])
    return table.groupby("", sort=False).min().round(1).reset_index()


def measure(count, folder):
    rows = write_rows(count, folder)
    figures = {}
    for source, target in (("rows.npy", "scores.parquet"), ("rows.csv", "scores.csv")):
        for title, options in {
            f"`train` on {source}": ["train", "--data", source, "--out", "o"],
            f"`predict` {source} to {target}": ["predict", "o/model", source, "--out", target],
        }.items():
            figures[title] = "{:.1f} s, {:,.0f} MB".format(*run([*COMMAND, *options], folder))
        epochs = pd.read_csv(folder / "o" / "curves.csv").epoch.max()
        figures[f"`train` on {source}"] += f", {epochs} epochs"
    launch = ["mlflow", "run", ROOT, "-e", "predict", "--env-manager", "local", "-Pmodel=o/model", "-Pfile=rows.npy"]
    figures["the first `predict`, through `mlflow run`"] = f"{run([*launch, '-Pout=scores.parquet'], folder)[0]:.1f} s"
    # Scoring costs the same however long a model was trained, so PyOD's is fitted to a sample.
    figures["scoring in Python"] = timed(straddled.load(folder / "o" / "model").assess, rows)
    detector = AutoEncoder(verbose=0).fit(rows[:1000])
    peer = detector.decision_function
    figures["PyOD's scoring in Python"] = timed(peer, rows)
    figures["the same, told to take batches of 4,096"] = timed(partial(peer, batch_size=4096), rows)
    print(count, figures, file=sys.stderr, flush=True)
    return figures


def served(folder):
    """The last model behind `mlflow models serve`: seconds for a request, once the server is warm."""
    serve = ["mlflow", "models", "serve", "-m", "o/model", "--env-manager", "local", "--host", "127.0.0.1", "-p", PORT]
    server = psutil.Popen(serve, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)

    def post(body):
        urlopen(Request(f"http://127.0.0.1:{PORT}/invocations", body, {"Content-Type": "text/csv"})).read()

    try:
        time.sleep(15)
        bodies = {n: pd.read_csv(folder / "rows.csv", nrows=n).to_csv(index=False).encode() for n in (1, 1000)}
        post(bodies[1])
        return {f"{count:,} rows": timed(post, body) for count, body in bodies.items()}
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def everything(counts, folder):
    run([*COMMAND, "train", "--epochs", 1], folder)  # creates the store and compiles the engine
    table = pd.DataFrame({f"{count:,} rows": measure(count, folder) for count in counts})
    print(markdown(table.reset_index(names="")), flush=True)
    print("\nServed:", served(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:] == ["csv"]:
            print(markdown(side_by_side(1_000_000, Path(name))))
        else:
            everything(list(map(int, sys.argv[1:])) or [1000, 100_000, 1_000_000], Path(name))
