import os
import signal
import time
from multiprocessing.connection import Connection

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled.comparison.plan import Comparison
from straddled.data.dataset import Dataset
from straddled.parallel.executor import Done, Executor, Progress
from straddled.parallel.placement import Placement
from straddled.reports.tables import findings
from straddled.training.history import Epoch

SMALL = {"runs": 3, "epochs": 6, "batch_size": 32}


def test_the_number_of_workers_changes_nothing(sensors):
    one, two = (straddled.compare(sensors(), jobs, initializers="pca,he_normal", **SMALL) for jobs in (1, 2))
    pd.testing.assert_frame_equal(
        one.curves.drop(columns="seconds"), two.curves.drop(columns="seconds"), check_exact=True
    )
    assert one.best.name == "pca"
    assert one.row("pca").epochs_to_target == 0 and one.row("pca").seconds_to_target == one.row("pca").start_seconds > 0
    assert "These do not beat PCA" in " ".join(findings(one))


def test_each_initializer_gets_the_rate_that_is_best_on_tuning_rows(sensors):
    rates = [1e-5, 0.01, 1e6]
    comparison = Comparison.plan(Dataset.of(sensors().to_numpy()), "straddled", learning_rate=rates, **SMALL)
    list(comparison.run(jobs=1))
    assert comparison.summary().row("straddled").learning_rate == 0.01
    for task, result in comparison.results.items():  # what the reported rows say plays no part
        result.history.val_loss[:] = task.config.learning_rate
    assert comparison.summary().row("straddled").learning_rate == 0.01


def test_the_papers_settings_follow_the_data_set():
    plan = Comparison.plan(Dataset("mnist", np.eye(5), tuple("abcde")), preset="paper")
    assert {"batch_size": "256", "epochs": "1000", "alpha": "250", "runs": "10"}.items() <= plan.settings.items()


def test_a_killed_worker_is_replaced_but_not_for_ever(tmp_path):
    def dies_once(data, callback):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return data.rows.sum()

    with Executor(Dataset.of(np.eye(3)), Placement()) as executor:
        executor.submit(dies_once)
        assert list(executor.events()) == [Done(dies_once, 3)]
        executor.submit(lambda data, callback: os.kill(os.getpid(), signal.SIGKILL))
        with pytest.raises(straddled.StraddledError, match="keep dying"):
            list(executor.events())


@pytest.mark.parametrize("long", ["result", "progress"])
def test_a_worker_that_dies_in_mid_message_leaves_nobody_waiting(tmp_path, long):
    def task(data, callback):
        send = Connection._send

        def cut_short(connection, message):
            if len(message) > 4096 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                send(connection, message[:100])
                os.kill(os.getpid(), signal.SIGKILL)
            send(connection, message)

        Connection._send = cut_short
        for epoch in range(4000 if long == "progress" else 0):
            callback(Epoch(epoch, 0, 0, 0, 0))
            time.sleep(0.25 * (epoch % 1000 == 999))
        return np.ones(100_000 if long == "result" else 1)

    with Executor(Dataset.of(np.eye(3)), Placement()) as executor:
        executor.submit(task)
        assert [event.value[-1] for event in executor.events() if isinstance(event, Done)] == [1]
    assert long == "result" or (tmp_path / "died").exists()  # a result goes by a file, and so is never cut


def test_a_stop_request_reaches_a_running_task(sensors):
    data = Dataset.of(sensors().to_numpy())
    [task] = Comparison.plan(data, "straddled", runs=1, epochs=1_000_000).trainings
    with Executor(data, Placement()) as executor:
        executor.submit(task)
        for event in executor.events():
            if isinstance(event, Progress):
                executor.stop(task)
    assert event.value.status == "stopped"


@pytest.mark.parametrize(
    ("names", "given", "reference"),
    [("pca,straddled,default", None, "default"), ("pca,straddled", None, "straddled"), ("default,pca", "PCA", "pca")],
)
def test_p_values_are_taken_against_the_reference(sensors, names, given, reference):
    summary = straddled.compare(sensors(200).to_numpy(), 1, initializers=names, reference=given, runs=3, epochs=2)
    tested = summary.table.set_index("initializer").p_value[names.split(",")].notna()
    assert summary.reference == reference and list(tested.index[~tested]) == [reference]
    assert summary.verdict.startswith("default does not help" if given else "pca helps")
    assert summary.verdict in str(summary).replace("\n", " ") and ("its start included" in summary.verdict) == (
        not given
    )


def test_a_reference_has_to_be_compared():
    with pytest.raises(straddled.StraddledError, match="add default to initializers"):
        straddled.compare(np.eye(9), initializers="pca", reference="default")
