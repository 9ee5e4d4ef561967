"""A row's score depends on no later row, and not on how the rows are cut into blocks."""

import io
import subprocess
import sys
import time
from types import SimpleNamespace

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import straddled
from straddled.cli import main
from straddled.detection.series import detector
from straddled.io import pipes, text


def two_machines(plant, count, seed):
    """Interleaved, with blanks, gaps, uneven steps and a fault."""
    rng = np.random.default_rng(seed)
    log = pd.concat([plant(count, seed + at).assign(machine=name) for at, name in enumerate("ab")])
    log = log.sort_values("time", kind="stable", ignore_index=True)
    log.loc[rng.random(len(log)) < 0.02, "flow"] = np.nan
    log.loc[len(log) // 2 : len(log) // 2 + 10, "heat"] += 20
    is_kept = rng.random(len(log)) > 0.03
    is_kept[rng.integers(len(log)) :][:20] = False
    return log[is_kept].reset_index(drop=True)


@pytest.fixture(scope="module")
def fleet(plant, tmp_path_factory):
    model = straddled.train(two_machines(plant, 600, 0), time="time", group="machine", window=12, epochs=2).model
    folder = tmp_path_factory.mktemp("fleet") / "model"
    model.save(folder)
    return model, folder, mlflow.pyfunc.load_model(folder)


def assert_same(found, expected):
    np.testing.assert_allclose(found.score, expected.score, atol=1e-9)
    assert found.worst_column.tolist() == expected.worst_column.tolist()


@settings(max_examples=6)
@given(seed=st.integers(1, 99), end=st.integers(1, 150), size=st.integers(300, 4000))
def test_the_call_the_command_and_the_server_agree_on_any_part(fleet, plant, seed, end, size):
    model, folder, served = fleet
    log = two_machines(plant, 100, seed)
    whole = model.predict(log)
    assert whole.score.notna().all() and whole.is_anomaly.any()
    assert_same(model.predict(log[:end]), whole[:end])

    recent = log[:end].groupby("machine").tail(model.history)
    assert_same(served.predict(recent.astype({"time": str})).tail(1), whole[:end].tail(1))

    file = folder.with_name("log.csv")
    events = folder.with_name("events.csv")
    log.to_csv(file, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARACTERS", size)
        patch.setattr(text, "CHARACTERS_PER_COLUMN", 1)
        patch.setattr(detector, "BLOCK_CELLS", size // 10)
        assert_same(model.predict(log), whole)
        result = CliRunner().invoke(main, ["predict", str(folder), str(file), "--events", str(events)])
        assert_same(pd.read_csv(io.StringIO(result.stdout)), whole)
        written = pd.read_csv(events, parse_dates=["start", "end"])
        pd.testing.assert_frame_equal(written, model.events(log), check_dtype=False)

        shuffled = log.sample(frac=1, random_state=seed)
        shuffled.to_csv(file, index=False)
        assert_same(model.predict(file), whole.loc[shuffled.index])


def test_a_machine_scores_the_same_alone(fleet, plant):
    model, *_ = fleet
    log = two_machines(plant, 100, 1)
    alone = log[log.machine == "b"]
    assert_same(model.predict(alone.assign(machine="new")), model.predict(log).loc[alone.index])
    assert set(model.events(log).machine) == {"a", "b"}


def test_a_score_depends_on_the_history_and_no_more(model, later):
    later.loc[100:, "heat"] = 70  # stuck, which is counted furthest back
    scores = [model.predict(later.tail(rows)).score.iloc[-1] for rows in (600, model.history, model.history - 1)]
    assert scores[0] == pytest.approx(scores[1]) != scores[2]
    assert f"latest {model.history} rows" in " ".join(model.describe().sentences)


def test_a_pipe_is_answered_row_by_row(model, folder, later):
    command = [sys.executable, "-m", "straddled", "predict", folder, "-"]
    header, *lines = later[:60].to_csv(index=False).splitlines(keepends=True)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **streams) as process:
        process.stdin.write(header + lines[0])
        answers = [process.stdout.readline(), process.stdout.readline()]
        for line in lines[1:]:
            process.stdin.write(line)
            answers.append(process.stdout.readline())  # which would never come, if it waited for more
        process.stdin.write(lines[20])
        assert process.wait() == 1
        assert "must come in time order" in process.stderr.read()
    assert_same(pd.read_csv(io.StringIO("".join(answers))), model.predict(later[:60]))


@pytest.mark.parametrize(
    "written",
    [
        lambda log: log.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode(),
        lambda log: log.assign(note='two\n"lines"').to_csv(index=False).encode("utf-8-sig"),
        lambda log: b"# station 12\n" + log.to_csv(index=False).encode() + b"Mean,50,100,70,\n",
        lambda log: log.to_csv(index=False).encode("utf-16"),
    ],
)
def test_a_pipe_that_stalls_within_a_line_gives_what_the_file_does(model, later, monkeypatch, written):
    content = written(later[:60])
    pieces = iter([content[:30], content[30:400], content[400:1001], content[1001:], b""])

    class Slow:
        def read(self, size):
            time.sleep(0.03)
            return next(pieces)

    monkeypatch.setattr(pipes, "PAUSE", 0.005)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=Slow()))
    assert_same(model.predict("-"), model.predict(later[:60]))
