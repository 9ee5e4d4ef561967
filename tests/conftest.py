import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "OMP_NUM_THREADS": "1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
for name in ("TRACKING_URI", "REGISTRY_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID", "RUN_ID"):
    os.environ.pop(f"MLFLOW_{name}", None)
os.environ.pop("STRADDLED_STORAGE", None)

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import psutil  # noqa: E402
import pytest  # noqa: E402
from click.testing import CliRunner  # noqa: E402
from hypothesis import settings  # noqa: E402

from straddled.cli import main  # noqa: E402

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def sensors():
    """Makes tables of six columns that follow two hidden causes."""

    def make(count=600, seed=0):
        rng = np.random.default_rng(seed)
        a, b = rng.uniform(-1, 1, (2, count))
        signals = {
            "speed": 900 + 80 * a,
            "flow": a + b,
            "heat": 60 + 9 * b,
            "load": a * b,
            "hum": a - b,
            "volts": b * b,
        }
        return pd.DataFrame({name: v + 0.02 * v.std() * rng.normal(size=count) for name, v in signals.items()}).round(4)

    return make


@pytest.fixture(scope="session")
def plant():
    """Makes logs with a row every 15 minutes: a daily load, a flow that follows it, a heat that sways, and a mode."""

    def make(count=1200, seed=0, start="2026-01-05"):
        rng = np.random.default_rng(seed)
        time = pd.date_range(start, periods=count, freq="15min")
        load = 50 + 10 * np.sin(2 * np.pi * (time.hour + time.minute / 60) / 24) + rng.normal(size=count)
        sway = pd.Series(rng.normal(size=count + 50)).ewm(span=6).mean().to_numpy()[50:]
        columns = {"load": load, "flow": 2 * load + rng.normal(size=count), "heat": 70 + 3 * sway}
        return pd.DataFrame({"time": time, **columns, "mode": rng.choice(["auto", "hand"], count)}).round(
            dict.fromkeys(columns, 3)
        )

    return make


@pytest.fixture(scope="session")
def posts():
    """Makes short texts on four subjects, each with words of its own among words that all share."""

    def make(count, seed=0):
        rng = np.random.default_rng(seed)
        labels = [("boat", "cake", "star", "chess")[at % 4] for at in range(count)]
        words = [[f"{stem}{n}" for stem in (label, "any") for n in rng.integers(25, size=12)] for label in labels]
        return pd.DataFrame({"text": list(map(" ".join, words)), "label": labels})

    return make


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """Where a module's own `model` is saved."""
    path = tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The bytes of a new store, as creating one takes seconds."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    subprocess.run([sys.executable, "-c", "import mlflow; mlflow.search_experiments()"], cwd=path.parent, check=True)
    assert MlflowClient(f"sqlite:///{path}").search_experiments()
    return path.read_bytes()


@pytest.fixture
def store(tmp_path, monkeypatch, empty_store):
    """A client of a real store in the current folder, which is a new one."""
    from mlflow import MlflowClient

    (tmp_path / "mlflow.db").write_bytes(empty_store)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    return MlflowClient()


@pytest.fixture
def cli():
    """Runs a command in this process. Returns what it printed; with `fails`, its one line of error."""

    def run(line, *more, fails=False):
        result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        if not fails:
            return result.output
        error = result.stderr[result.stderr.index("Error: ") :].strip()
        assert "\n" not in error
        return error

    return run


@pytest.fixture
def server(tmp_path):
    """Starts a command that takes --host and --port, and gives its address once it answers."""

    @contextmanager
    def start(*command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address, log = f"http://127.0.0.1:{port}", tmp_path / "server.log"
        with log.open("w") as file:
            process = psutil.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], stdout=file, stderr=file)
        try:
            for _ in range(400):
                assert process.poll() is None, log.read_text()
                try:
                    urlopen(f"{address}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.25)
            yield address
        finally:
            for each in [*process.children(recursive=True), process] if process.poll() is None else []:
                with suppress(psutil.NoSuchProcess):  # it may end with another
                    each.kill()
            process.wait()

    return start
