from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.experiments.compare import Comparison
from straddled.experiments.executor.placement import Placement
from straddled.initializers.registry import resolve
from straddled.training import stacked
from straddled.training.devices import device_for, gpu_is_faster
from straddled.training.loop import fit
from straddled.training.recipe import Recipe
from straddled.training.stacked import Member, fit_together

torch = pytest.importorskip("torch")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
BASE = Recipe(resolve("glorot_uniform"), (9, 2, 5), output="linear", loss="mse", batch_size=32, epochs=6)


@pytest.fixture(scope="module")
def split_of(sensors):
    rows = sensors(300).to_numpy().copy()
    rows[::7, 2] = np.nan
    return partial(split, Dataset.of(rows), "minmax", 0, tuning=True)


def members(recipe, rates=(0.01, 0.03)):
    return [
        Member(replace(recipe, initializer=resolve(name), learning_rate=rate), run, lambda point: False)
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
    for (recipe, run, _), result in zip(runs, fit_together(runs, split_of), strict=True):
        assert_same(result, fit(recipe if recipe.regularizers else replace(recipe, device="cpu"), split_of(run), run))


@pytest.mark.parametrize("device", DEVICES)
def test_a_run_that_diverges_or_is_stopped_touches_no_other(split_of, device):
    sound = members(replace(BASE, device=device), [0.01])
    stopped = sound[0]._replace(watch=lambda point: point.epoch == 2)
    results = fit_together([*members(replace(BASE, device=device), [1e9]), stopped, *sound], split_of)
    assert [result.status for result in results[:5]] == ["diverged"] * 4 + ["stopped"]
    assert len(results[4].history) == 3
    for result, alone in zip(results[5:], fit_together(sound, split_of), strict=True):
        assert_same(result, alone)


def test_a_sweep_is_split_to_fit_memory(split_of, monkeypatch):
    whole, sizes, real = fit_together(members(BASE), split_of), [], stacked.Stack
    monkeypatch.setattr(
        stacked, "Stack", lambda networks, recipe: sizes.append(len(networks)) or real(networks, recipe)
    )
    for result, alone in zip(fit_together(members(BASE), split_of, memory=170_000), whole, strict=True):
        assert_same(result, alone)
    assert sum(sizes) == 8 and 1 < max(sizes) < 8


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


def test_auto_wants_a_gpu_for_large_dense_jobs_only():
    mnist = Recipe(resolve("straddled"), batch_size=256)
    assert gpu_is_faster(mnist, 70_000, 784, runs=80, cores=16, together=80)
    assert not gpu_is_faster(replace(mnist, engine="native"), 70_000, 784, runs=80, cores=16, together=80)
    assert not gpu_is_faster(replace(mnist, epochs=20), 5000, 12, runs=80, cores=16, together=80)
    assert not gpu_is_faster(mnist, 70_000, 784, runs=80, cores=16, together=1)
    assert device_for(mnist, (70_000, 784), 80, 16, 80) == ("cuda" if torch.cuda.is_available() else "cpu")
