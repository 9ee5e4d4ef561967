"""What becomes of local workers, and of their copy of the user's rows."""

import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from straddled.data.dataset import Dataset
from straddled.parallel.executor import Executor
from straddled.parallel.placement import Placement

SECRET = np.float32(12345.678)

ORPHAN = """
import os, time, numpy as np
from straddled.data.dataset import Dataset
from straddled.parallel.executor import Executor
from straddled.parallel.placement import Placement

def task(data, callback):
    parent = os.getppid()
    os.getppid = lambda: parent  # as on Windows
    print(os.getpid(), flush=True)
    time.sleep(100)

with Executor(Dataset.of(np.full((50, 3), 12345.678, np.float32)), Placement()) as executor:
    executor.submit(task)
    list(executor.events())
"""
COMPARISON = """
import os, time, numpy as np, straddled

@straddled.register("slow")
class Slow:
    def draw(self, shape, rng):
        if os.getpid() != main:
            print(os.getpid(), flush=True)
            time.sleep(100)
        return np.zeros(shape.axes)

main = os.getpid()
rows = np.random.default_rng(0).random((50, 3), np.float32)
rows[0, 0] = 12345.678
straddled.compare(rows, 1, initializers=[Slow()], runs=1, epochs=1)
"""


@contextmanager
def at_work(script, temporary):
    """The script's process, in a group of its own, and its worker, once that is within a task."""
    environment = os.environ | {"TMPDIR": str(temporary)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            yield parent, psutil.Process(int(parent.stdout.readline()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def copies(folder):
    marks = SECRET.tobytes(), np.float64(SECRET).tobytes()
    return [path for path in folder.rglob("*") if path.is_file() and any(mark in path.read_bytes() for mark in marks)]


def has_ended(process):
    for _ in range(200):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
                continue
        return True
    return False


def test_a_worker_ends_with_its_parent_and_removes_the_rows(tmp_path):
    with at_work(ORPHAN, tmp_path) as (parent, worker):
        assert copies(tmp_path)
        parent.kill()
        assert has_ended(worker)
    assert not copies(tmp_path)


def test_the_rows_of_a_comparison_that_was_killed_whole_go_at_the_next(tmp_path, monkeypatch):
    with at_work(COMPARISON, tmp_path) as (parent, worker):
        os.killpg(parent.pid, signal.SIGKILL)
        assert has_ended(worker)
    assert copies(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with Executor(Dataset.of(np.eye(3)), Placement()):
        assert not copies(tmp_path)
    assert not list(tmp_path.iterdir())


def test_leaving_ends_a_busy_worker_with_jobs_in_the_queue(tmp_path, capfd):
    def task(data, callback):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(1000)

    with pytest.raises(ZeroDivisionError), Executor(Dataset.of(np.eye(3)), Placement()) as executor:
        executor.submit(lambda data, callback: None)
        for _ in range(10):
            executor.submit(task)
        next(executor.events())
        while not list(tmp_path.iterdir()):
            time.sleep(0.01)
        raise ZeroDivisionError
    [started] = tmp_path.iterdir()
    assert not psutil.pid_exists(int(started.name))
    assert capfd.readouterr().err == ""


def test_a_worker_that_grows_is_not_taken_for_a_leak():
    def grows(data, callback):
        sys.ballast = np.ones(400_000_000, np.uint8)
        time.sleep(1.1)  # loky looks once a second
        return os.getpid()

    with warnings.catch_warnings(record=True) as caught, Executor(Dataset.of(np.eye(3)), Placement()) as executor:
        for task in (lambda data, callback: os.getpid(), grows, lambda data, callback: os.getpid()):
            executor.submit(task)
        assert len({event.value for event in executor.events()}) == 1
    assert not caught
