"""Each feature through Python, the command, `mlflow run` and the server, on a small and a large input.

The figures are processor seconds on one core, with those of child processes. Python and the server are warm.
Name features to time only those: `routes.py train predict`.
"""

import os
import socket
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from urllib.error import URLError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import psutil
from measure import run, use_one_core
from tables import markdown

import straddled

SIZES = (3000, 100_000)
COLUMNS = 12
ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "straddled"]
POSITIONAL = ("model", "file", "query")
# A feature's entry point with its parameters, and the same job in Python.
FEATURES = {
    "train": ("train", {"data": "rows.csv"}, lambda: straddled.train("rows.csv")),
    "train in time": ("train", {"data": "rows.csv", "time": "rows"}, lambda: straddled.train("rows.csv", time="rows")),
    "predict": (
        "predict",
        {"model": "kept/model", "file": "rows.csv", "out": "scores.csv"},
        lambda: straddled.load("kept/model").predict("rows.csv"),
    ),
    "evaluate": (
        "evaluate",
        {"model": "kept/model", "file": "labelled.csv", "label": "fault"},
        lambda: straddled.evaluate("kept/model", "labelled.csv", label="fault"),
    ),
    "calibrate": (
        "calibrate",
        {"model": "kept/model", "file": "rows.csv", "out": "calibrated"},
        lambda: straddled.calibrate("kept/model", "rows.csv"),
    ),
    "impute": (
        "impute",
        {"model": "kept/model", "file": "blanks.csv", "out": "filled.csv"},
        lambda: straddled.load("kept/model").impute(pd.read_csv("blanks.csv")),
    ),
    "compare": (
        "compare",
        {"data": "rows.csv", "initializers": "pca,default", "runs": 2, "epochs": 10},
        lambda: straddled.compare("rows.csv", initializers="pca,default", runs=2, epochs=10),
    ),
    "explore": (
        "explore",
        {"data": "rows.csv", "trials": 3, "seeds": 1, "runs": 1, "epochs": 6},
        lambda: straddled.explore("rows.csv", trials=3, seeds=1, runs=1, epochs=6),
    ),
    "hash fit": ("hash-fit", {"data": "posts.csv"}, lambda: straddled.fit_index("posts.csv")),
    "hash search": (
        "hash-search",
        {"model": "index/model", "query": "wordaa"},
        lambda: straddled.search_index("index/model", "wordaa"),
    ),
}


def write_inputs(count):
    """A table of that many rows, a tenth as many texts, and a model of each."""
    rng = np.random.default_rng(0)
    values = np.tanh(rng.normal(size=(count, 3)) @ rng.normal(size=(3, COLUMNS)))
    rows = pd.DataFrame(rng.normal(values, 0.02).round(4)).add_prefix("sensor_")
    rows.to_csv("rows.csv", index=False)
    rows.assign(fault=rng.binomial(1, 0.02, count)).to_csv("labelled.csv", index=False)
    rows.mask(rng.random(rows.shape) < 0.05).to_csv("blanks.csv", index=False)
    words = [f"word{chr(first)}{chr(second)}" for first in range(97, 123) for second in range(97, 123)]
    pd.DataFrame({"text": map(" ".join, rng.choice(words, (count // 10, 30)))}).to_csv("posts.csv", index=False)
    straddled.train("rows.csv", out="kept")
    straddled.fit_index("posts.csv", out="index")


def seconds_of(job, *arguments):
    before = sum(os.times()[:4])
    job(*arguments)
    return sum(os.times()[:4]) - before


def command_line(entry_point, parameters):
    words = entry_point.split("-")
    for name, value in parameters.items():
        words += [value] if name in POSITIONAL else [f"--{name}", value]
    return [*COMMAND, *words]


def mlflow_line(entry_point, parameters):
    pairs = [f"-P{name}={value}" for name, value in parameters.items()]
    return ["mlflow", "run", ROOT, "-e", entry_point, "--env-manager", "local", *pairs]


@contextmanager
def serving(model):
    """Gives a function from a CSV file to the server's seconds for it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "-h", "127.0.0.1", "-p", str(port)]
    server = psutil.Popen(command, stdout=DEVNULL, stderr=DEVNULL)

    def used():
        return sum(sum(process.cpu_times()[:2]) for process in server.children(recursive=True))

    def post(path):
        before = used()
        request = Request(f"http://127.0.0.1:{port}/invocations", Path(path).read_bytes(), {"Content-Type": "text/csv"})
        urlopen(request).read()
        return used() - before

    try:
        while server.poll() is None:
            with suppress(URLError):
                urlopen(f"http://127.0.0.1:{port}/ping")
                break
            time.sleep(1)
        yield post
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def measure(count, features):
    write_inputs(count)
    straddled.train("rows.csv", epochs=0, track=True)  # creates the store
    rows = []
    for feature in features:
        entry_point, parameters, call = FEATURES[feature]
        if count == SIZES[0]:  # to warm up
            call()
        row = {
            "Python": seconds_of(call),
            "command": seconds_of(run, command_line(entry_point, parameters), "."),
            "mlflow run": seconds_of(run, mlflow_line(entry_point, parameters), "."),
        }
        if feature == "predict":
            with serving("kept/model") as post:
                row["server"] = min(post("rows.csv") for _ in range(2))
        rows.append(row)
        print(feature, count, row, file=sys.stderr, flush=True)
    return pd.DataFrame(rows, index=features).map("{:.2f}".format, na_action="ignore")


def main(features):
    use_one_core()
    tables = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
            tables.append(measure(count, features))
    small, large = tables
    print(f"Seconds for {SIZES[0]:,} rows / for {SIZES[1]:,}:\n")
    print(markdown((small + " / " + large).fillna("").reset_index(names="feature")))


if __name__ == "__main__":
    main(sys.argv[1:] or list(FEATURES))
