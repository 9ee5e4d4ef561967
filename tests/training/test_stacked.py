import os
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import straddled
from straddled.comparison.plan import Comparison
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.parallel.executor import Done, Executor
from straddled.parallel.placement import Placement
from straddled.training.config import TrainingConfig
from straddled.training.dense import DenseModel
from straddled.training.devices import device_for, gpu_is_faster, trusted_gpu_memory
from straddled.training.engines.torch.stack import Resident, Stack
from straddled.training.gpu_trial import agrees_with_cpu
from straddled.training.loop import fit
from straddled.training.stacked import Member, fit_together

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
BASE = TrainingConfig(resolve("glorot_uniform"), (9, 2, 5), output="linear", loss="mse", batch_size=32, epochs=6)


@pytest.fixture(scope="module")
def split_of(sensors):
    rows = sensors(300).to_numpy().copy()
    rows[::7, 2] = np.nan
    return partial(split, Dataset.of(rows), "minmax", 0, tuning=True)


def members(config, rates=(0.01, 0.03)):
    return [
        Member(replace(config, initializer=resolve(name), learning_rate=rate), run, lambda point: False)
        for name in ("he_normal", "straddled")
        for rate in rates
        for run in range(2)
    ]


def assert_same(result, alone):
    assert (result.status, result.run, result.kept_epoch) == (alone.status, alone.run, alone.kept_epoch)
    for key in ("train_loss", "val_loss", "tuning_loss"):
        np.testing.assert_allclose(result.history[key], alone.history[key], rtol=1e-3)
    np.testing.assert_allclose(result.network.kernels[0], alone.network.kernels[0], atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "patience": 1}, {"noise": 0.1, "dropout": 0.1}])
def test_a_stack_gives_what_each_run_gives_alone(split_of, settings, device):
    runs = members(replace(BASE, device=device, **settings))
    results = fit_together(runs, split_of)
    for at, (config, run, _) in enumerate(runs):
        alone = fit(config if config.torch_only else replace(config, device="cpu"), split_of(run), run)
        assert_same(results[at], alone)


@pytest.mark.parametrize("device", DEVICES)
def test_a_run_that_diverges_or_is_stopped_touches_no_other(split_of, device):
    sound = members(replace(BASE, device=device), [0.01])
    stopped = sound[0]._replace(callback=lambda point: point.epoch == 2)
    results = fit_together([*members(replace(BASE, device=device), [1e9]), stopped, *sound], split_of)
    assert [results[at].status for at in range(5)] == ["diverged"] * 4 + ["stopped"]
    assert len(results[4].history) == 3
    for at, alone in fit_together(sound, split_of).items():
        assert_same(results[5 + at], alone)


def test_a_stack_takes_only_the_runs_that_fit_in_memory(split_of):
    whole, part = (fit_together(members(BASE), split_of, memory) for memory in (None, 170_000))
    assert 1 < len(part) < len(whole) == 8
    for at, result in part.items():
        assert_same(result, whole[at])


def test_a_stacks_results_arrive_before_the_runs_that_it_had_no_room_for(sensors):
    def cramp(data, callback):
        from straddled.training import stacked

        stacked.CPU_BYTES = 1

    plan = Comparison.plan(Dataset.of(sensors(50).to_numpy()), "he_normal", 3, epochs=1, engine="torch")
    with Executor(plan.data, Placement(stack=3)) as executor:
        executor.submit(cramp)
        for task in plan.trainings:
            executor.submit(task)
        ends = [(event, executor.jobs) for event in executor.events() if isinstance(event, Done)][1:]
    assert [(event.task.run, event.value.run, jobs) for event, jobs in ends] == [(0, 0, 1), (1, 1, 1), (2, 2, 0)]


class Tape(TorchDispatchMode):
    """As a CUDA graph: it repeats operations on the same memory, with whatever Python worked out frozen."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operation.tags}, "it waits"
        assert "lift_fresh" not in str(operation), "it copies from the host"
        self.calls.append((call := partial(operation, *arguments, **options or {}), output := call()))
        return output

    def replay(self):
        for call, output in self.calls:
            for kept, new in zip(tree_leaves(output), tree_leaves(call()), strict=True):
                if kept.data_ptr() != new.data_ptr():
                    kept.data.copy_(new)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
def test_a_step_can_be_recorded_once_and_replayed(split_of, optimizer):
    variants = {"noise": 0.1, "masking": 0.1, "dropout": 0.1, "code_l1": 0.01, "l2": 0.01, "max_norm": 1.0}
    config, rows = replace(BASE, optimizer=optimizer, **variants), split_of(0)
    plain, taped = (Stack([fit(replace(config, epochs=0), rows).initial], config) for _ in range(2))
    resident, (first, *rest) = Resident([rows.train], [rows.scaler.fill], [0], "cpu"), torch.arange(96).view(4, 1, 24)
    plain.epoch(resident, np.arange(96)[None], 24, [0.01])
    taped.rates.fill_(0.01)
    with Tape() as tape:
        taped._step(resident, first)
    with torch.no_grad():
        for indices in rest:
            first.copy_(indices)
            tape.replay()
    torch.testing.assert_close((taped.weights, taped.total), (plain.weights, plain.total))


def test_a_comparison_on_the_torch_engine_is_stacked_and_gives_the_same_table(sensors):
    options = {"initializers": "he_normal,orthogonal", "runs": 8, "epochs": 3}
    plan = Comparison.plan(Dataset.of(sensors(200).to_numpy()), engine="torch", **options)
    assert Placement.of(plan.data, plan.trainings[0], 16, 1, None).stack == 2
    native, stack = (straddled.compare(sensors(200), 1, engine=engine, **options) for engine in ("native", "torch"))
    pd.testing.assert_series_equal(native.curves.val_loss, stack.curves.val_loss, rtol=1e-3)


def test_a_gpu_gets_each_shape_of_network_as_one_job(sensors):
    data = Dataset.of(sensors(50).to_numpy())
    plans = [Comparison.plan(data, "paper", 3, learning_rate=[0.1, 0.2], layers=(width,)) for width in (2, 3)]
    tasks = dict(enumerate(task for plan in plans for task in plan.trainings))
    assert [len(job.keys) for job in Placement(device="cuda", stack=96).jobs(tasks, 1)] == [48, 48]
    assert [len(job.keys) for job in Placement(device="cuda", stack=96).jobs(tasks, 2)] == [24] * 4


MNIST = DenseModel(TrainingConfig(resolve("straddled"), batch_size=256), 784)


@pytest.fixture
def unknown_gpu():
    trusted_gpu_memory.cache_clear()
    yield
    trusted_gpu_memory.cache_clear()


def test_auto_wants_a_gpu_for_large_dense_jobs_only():
    assert gpu_is_faster(MNIST, 70_000, runs=80, cores=16, together=80)
    assert not gpu_is_faster(DenseModel(replace(MNIST.config, engine="native"), 784), 70_000, 80, 16, 80)
    assert not gpu_is_faster(DenseModel(replace(MNIST.config, epochs=20), 12), 5000, 80, 16, 80)
    assert not gpu_is_faster(MNIST, 70_000, runs=80, cores=16, together=1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_auto_takes_a_gpu_that_agrees_with_the_cpu(unknown_gpu):
    assert device_for(MNIST, 70_000, 80, 16, 80) == "cuda"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_auto_passes_over_a_driver_whose_card_runs_nothing(tmp_path, monkeypatch, unknown_gpu):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert device_for(MNIST, 70_000, 80, 16, 80) == "cpu"


@pytest.mark.parametrize(("free", "device"), [(80e9, "cuda"), (1e6, "cpu"), (0, "cpu")])
def test_auto_goes_by_what_the_trial_reports(monkeypatch, free, device):
    monkeypatch.setattr("straddled.training.devices.trusted_gpu_memory", lambda: free)
    assert device_for(MNIST, 70_000, 80, 16, 80) == device


@pytest.mark.parametrize("device", DEVICES)
def test_the_trial_notices_a_device_that_computes_wrongly(monkeypatch, device):
    assert agrees_with_cpu(device)
    exact = torch.baddbmm
    monkeypatch.setattr(torch, "baddbmm", lambda *factors: 1.05 * exact(*factors))
    assert not agrees_with_cpu(device)
