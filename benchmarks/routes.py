"""Each feature through Python, the command, `mlflow run` and the server, on a small and a large input.

The figures are seconds by the clock, the better of two, and so need an idle machine. Python and the server are warm.
Name features to time only those: `routes.py train predict`.
"""

import gc
import json
import os
import socket
import sys
import tempfile
import time
import timeit
from contextlib import chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import psutil
from measure import run, use_best_kernels
from tables import markdown

import straddled

SIZES = (3000, 100_000)
COLUMNS = 12
ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "straddled"]
POSITIONAL = ("model", "file", "query")
MODEL, LOG_MODEL, IMAGE_MODEL, INDEX = (f"{name}/model" for name in ("table", "log", "images", "index"))
CONV = {"architecture": "conv", "epochs": 1}


class Feature(NamedTuple):
    entry_point: str | None  # with its parameters, also the command's
    parameters: dict[str, Any]
    call: Any  # the same job in Python
    served: tuple | None = None  # a model, a function that gives the inputs, and any params


def predicting(model, file, **params):
    return Feature(
        "predict",
        {"model": model, "file": file, "out": "scores.csv", **params},
        lambda: straddled.load(model).predict(file, **params),
        (model, lambda: pd.read_csv(file), params),
    )


def training(data, **options):
    return Feature("train", {"data": data, **options}, lambda: straddled.train(data, **options))


def reconstruct_images():
    return mlflow.pyfunc.load_model(IMAGE_MODEL).predict(flat_images())


def flat_images():
    images = np.load("images.npy")
    return images.reshape(len(images), -1).astype(np.float32)


FEATURES = {
    "train": training("rows.csv"),
    "train, with categories and blanks": training("dirty.csv"),
    "train --time": training("log.csv", time="time"),
    "train --architecture conv": training("images.npy", **CONV),
    "predict": predicting(MODEL, "rows.csv"),
    "predict --top 100": predicting(MODEL, "rows.csv", top=100),
    "predict --reasons 3": predicting(MODEL, "rows.csv", reasons=3),
    "predict, with categories and blanks": predicting("dirty/model", "dirty.csv"),
    "predict, on a log": predicting(LOG_MODEL, "log.csv"),
    "predict --report": predicting(MODEL, "rows.csv", report="report.html")._replace(served=None),
    "reconstructing images": Feature(None, {}, reconstruct_images, (IMAGE_MODEL, flat_images, None)),
    "evaluate": Feature(
        "evaluate",
        {"model": MODEL, "file": "labelled.csv", "label": "fault"},
        lambda: straddled.evaluate(MODEL, "labelled.csv", label="fault"),
    ),
    "calibrate": Feature(
        "calibrate",
        {"model": MODEL, "file": "rows.csv", "out": "calibrated"},
        lambda: straddled.calibrate(MODEL, "rows.csv"),
    ),
    "impute": Feature(
        "impute",
        {"model": "dirty/model", "file": "dirty.csv", "out": "filled.csv"},
        lambda: straddled.load("dirty/model").impute(pd.read_csv("dirty.csv")),
    ),
    "compare": Feature(
        "compare",
        {"data": "rows.csv", "initializers": "pca,default", "runs": 2, "epochs": 10},
        lambda: straddled.compare("rows.csv", initializers="pca,default", runs=2, epochs=10),
    ),
    "explore": Feature(
        "explore",
        {"data": "rows.csv", "trials": 3, "seeds": 1, "runs": 1, "epochs": 6},
        lambda: straddled.explore("rows.csv", trials=3, seeds=1, runs=1, epochs=6),
    ),
    "hash fit": Feature("hash-fit", {"data": "posts.csv"}, lambda: straddled.fit_index("posts.csv")),
    "hash search": Feature(
        "hash-search",
        {"model": INDEX, "query": "wordaa"},
        lambda: straddled.search_index(INDEX, "wordaa"),
        (INDEX, lambda: pd.DataFrame({"text": ["wordaa"]}), None),
    ),
}


def write_inputs(count):
    """Tables of that many rows, a tenth as many images and texts, and a model of each."""
    rng = np.random.default_rng(0)
    values = np.tanh(rng.normal(size=(count, 3)) @ rng.normal(size=(3, COLUMNS)))
    rows = pd.DataFrame(rng.normal(values, 0.02).round(4)).add_prefix("sensor_")
    rows.to_csv("rows.csv", index=False)
    rows.assign(fault=rng.binomial(1, 0.02, count)).to_csv("labelled.csv", index=False)
    rows.assign(time=pd.date_range("2026-01-01", periods=count, freq="min")).to_csv("log.csv", index=False)
    dirty = rows.assign(sensor_0=pd.qcut(rows.sensor_0, 5, labels=list("abcde")))
    dirty.mask(rng.random(rows.shape) < 0.05).to_csv("dirty.csv", index=False)
    np.save("images.npy", rng.integers(256, size=(count // 10, 16, 16), dtype=np.uint8))
    words = [f"word{chr(first)}{chr(second)}" for first in range(97, 123) for second in range(97, 123)]
    pd.DataFrame({"text": map(" ".join, rng.choice(words, (count // 10, 30)))}).to_csv("posts.csv", index=False)
    straddled.train("rows.csv", out="table")
    straddled.train("dirty.csv", out="dirty")
    straddled.train("log.csv", time="time", out="log")
    straddled.train("images.npy", out="images", **CONV)
    straddled.fit_index("posts.csv", out="index")


def seconds_of(job):
    return min(timeit.repeat(job, "gc.enable()", number=1, repeat=2, globals={"gc": gc}))


def request_body(inputs, params):
    if isinstance(inputs, np.ndarray):
        body = {"inputs": inputs.tolist()}
    else:
        body = {"dataframe_split": json.loads(inputs.to_json(orient="split", index=False))}
    return json.dumps(body | ({"params": params} if params else {})).encode()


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
    """Gives a function that posts a request's body, and reads the answer."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "-h", "127.0.0.1", "-p", str(port)]
    server = psutil.Popen(command, stdout=DEVNULL, stderr=DEVNULL)

    def post(body):
        urlopen(Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})).read()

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


def routes_of(feature):
    seconds = {"Python": seconds_of(feature.call)}
    if feature.entry_point:
        for route, line in {"command": command_line, "mlflow run": mlflow_line}.items():
            seconds[route] = seconds_of(partial(run, line(feature.entry_point, feature.parameters), "."))
    if feature.served:
        model, inputs, params = feature.served
        with serving(model) as post:
            seconds["server"] = seconds_of(partial(post, request_body(inputs(), params)))
    return seconds


def measure(count, names):
    write_inputs(count)
    rows = []
    for name in names:
        rows.append(routes_of(FEATURES[name]))
        print(name, count, rows[-1], file=sys.stderr, flush=True)
    return pd.DataFrame(rows, index=names).map("{:.2f}".format, na_action="ignore")


def main(names):
    use_best_kernels()
    tables = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
            tables.append(measure(count, names))
    small, large = tables
    print(f"Seconds for {SIZES[0]:,} rows / for {SIZES[1]:,}:\n")
    print(markdown((small + " / " + large).fillna("").reset_index(names="feature")))


if __name__ == "__main__":
    main(sys.argv[1:] or list(FEATURES))
