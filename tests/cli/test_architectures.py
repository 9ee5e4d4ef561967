import runpy
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits

import straddled

FACTORIES = """
def in_torch(columns):
    from torch import nn
    return nn.Sequential(nn.Linear(columns, 8), nn.ReLU(), nn.Linear(8, columns), nn.Sigmoid())

def in_keras():
    from keras import Input, Sequential, layers
    return Sequential([Input((64,)), layers.Dense(8, "relu"), layers.Dense(64, "sigmoid")])

def too_narrow():
    from torch import nn
    return nn.Linear(64, 10)
"""
IMAGES, DIGITS = load_digits().images, load_digits().target
ROWS = IMAGES.reshape(-1, 64).astype(np.float32)


@pytest.fixture(autouse=True)
def digits(store, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    np.savez("d.npz", X=IMAGES, y=DIGITS)
    Path("mine.py").write_text(FACTORIES)


def champion(flavour):
    model = mlflow.pyfunc.load_model("models:/m@champion")
    assert flavour in model.metadata.flavors
    return model


def test_conv_learns_and_registers_in_pytorchs_flavour(cli):
    np.savez("d.npz", X=IMAGES[:, :7, 1:7], y=DIGITS)  # sizes that do not halve evenly
    options = "--layers 8,8,2,8,8 --runs 1 --epochs 3 --out o"
    assert "pca seems to help" in cli(f"compare --data d.npz --architecture conv {options}")
    summary = pd.read_csv("o/summary.csv", index_col=0)
    assert summary.final_loss["pca"] < 0.9 * summary.final_loss["baseline:mean"]
    assert summary.separability[["pca", "baseline:pca"]].gt(0.25).all() and Path("o/images.png").exists()
    cli("register --name m")
    rows = IMAGES[:50, :7, 1:7].reshape(50, -1).astype(np.float32)
    assert np.abs(champion("pytorch").predict(rows) - rows).mean() < np.abs(rows - rows.mean(axis=0)).mean()


def test_a_deep_classifier_reports_accuracy(cli):
    options = "--architecture classifier --layers 32x20 --initializer looks_linear --epochs 8 --register m --out o"
    cli(f"train --data d.npz {options}")
    summary = pd.read_csv("o/summary.csv", index_col=0)
    assert summary.accuracy["looks_linear"] > 0.8 and summary.accuracy["baseline:mean"] < 0.15
    assert (champion("pytorch").predict(ROWS).argmax(axis=1) == DIGITS).mean() > 0.8


@pytest.mark.parametrize(("factory", "flavour"), [("in_torch", "pytorch"), ("in_keras", "keras")])
def test_a_users_model_trains_as_the_same_dense_network_does(cli, factory, flavour):
    common = "train --data d.npz --initializer straddled --preset paper --batch-size 64 --epochs 2"
    cli(f"{common} --layers 8 --out dense")
    cli(f"{common} --architecture mine:{factory} --register m --out own")
    dense, own = (pd.read_csv(f"{folder}/curves.csv").val_loss for folder in ("dense", "own"))
    np.testing.assert_allclose(own, dense, atol=1e-5)
    model = straddled.load("dense/model")
    np.testing.assert_allclose(
        champion(flavour).predict(ROWS[:5]), model.decode(model.assess(ROWS[:5]).codes), atol=1e-2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--architecture conv --initializers straddled,rbm", "rbm cannot serve the architecture conv"),
        ("--architecture conv --reference he_normal", "must be one of the initializers compared: default, pca"),
        ("--architecture mine:in_torch --forward mine:absent", "cannot be imported"),
        ("--architecture classifier --initializers pca", "starts an autoencoder"),
        ("--architecture conv --engine native", "--engine torch"),
        ("--architecture conv --data synthetic", "conv needs images"),
        ("--architecture classifier --data synthetic", "needs --label"),
        ("--architecture mine:absent", "cannot be imported"),
        ("--architecture mine:too_narrow", "output must match"),
        ("--architecture con", "Did you mean conv"),
        ("--loss cross_entropy", "takes the loss rmse"),
    ],
)
def test_what_cannot_work_is_refused_before_training(store, cli, options, message):
    data = "" if "--data" in options else "--data d.npz"
    assert message in cli(f"compare {data} {options}", fails=True)
    assert not store.search_runs(["0"])


def test_python_callers_bring_inputs_targets_and_a_loss():
    inputs = np.random.default_rng(0).normal(size=(200, 2, 3))
    summary = straddled.compare(
        inputs,
        targets=inputs.sum(axis=(1, 2))[:, None] + 2,
        architecture=lambda: torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(6, 1)),
        loss=torch.nn.L1Loss(),
        initializers="straddled",
        runs=1,
        epochs=1,
    )
    assert summary.row("straddled").initial_loss == pytest.approx(2)  # it sums its inputs, and so is 2 short


def test_the_next_word_example_learns_and_is_tracked(root, store, cli):
    example = runpy.run_path(root / "examples" / "next_word.py")
    options = {"initializers": "glorot_uniform", "runs": 1, "learning_rate": 0.03, "track": True}
    summary = example["compare_on"]("the cat sat on the mat " * 100, **options)
    assert summary.row("glorot_uniform").perplexity < 1.5
    cli("register --name m")
    assert champion("pytorch").predict(np.array([[1, 2, 3, 4]])).argmax() == 1  # the cat sat on: the
