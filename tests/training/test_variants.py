from dataclasses import replace

import numpy as np
import pytest

import straddled
from straddled import StraddledError
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.training.config import TrainingConfig
from straddled.training.engines import engine_name
from straddled.training.loop import fit
from straddled.training.presets import config_for
from straddled.training.tasks import TrainingTask

BASE = TrainingConfig(
    resolve("glorot_uniform"), (24, 12, 24), "tanh", "linear", "none", "mse", "adam", 0.01, 100, 30, schedule="cosine"
)


@pytest.fixture(scope="module")
def data():
    """Ten columns with two causes. The code is wide enough to copy them, noise and all."""
    rng = np.random.default_rng(0)
    return Dataset.of(rng.uniform(-1, 1, (1000, 2)) @ rng.normal(0, 0.5, (2, 10)) + rng.normal(0, 0.03, (1000, 10)))


@pytest.fixture(scope="module")
def rows(data):
    return split(data, "none", 0)


@pytest.fixture(scope="module")
def trained(rows):
    return lambda **settings: fit(replace(BASE, **settings), rows).network


def error(network, inputs, targets):
    return np.square(network(inputs) - targets).mean()


def test_a_denoiser_removes_noise(rows, trained):
    clean = rows.validation
    noisy = clean + np.random.default_rng(1).normal(0, 0.3, clean.shape)
    assert error(trained(noise=0.3), noisy, clean) < min(0.3 * 0.3**2, 0.8 * error(trained(), noisy, clean))


def test_masking_teaches_it_to_fill_gaps(rows, trained):
    clean = rows.validation
    gappy = clean * (np.random.default_rng(1).random(clean.shape) > 0.3)
    assert error(trained(masking=0.3), gappy, clean) < 0.6 * error(trained(), gappy, clean)


def test_the_code_penalty_makes_codes_sparse(rows, trained):
    plain, sparse = (trained(code_activation="relu", code_l1=weight) for weight in (0.0, 0.01))
    assert (sparse.encode(rows.validation) > 0).mean() < 0.5 * (plain.encode(rows.validation) > 0).mean()
    assert error(sparse, rows.validation, rows.validation) < 0.1 * rows.validation.var()


def test_l1_empties_kernels_and_l2_shrinks_them(trained):
    plain, l1, l2 = (np.concatenate(trained(**each).kernels, axis=None) for each in ({}, {"l1": 3e-4}, {"l2": 3e-4}))
    assert (abs(l1) < 1e-3).mean() > 0.3 > 3 * (abs(plain) < 1e-3).mean()
    assert np.square(l2).sum() < 0.7 * np.square(plain).sum()


@pytest.mark.parametrize("tied", [False, True])
def test_norms_stay_bounded(trained, tied):
    def longest(network):
        return max(np.linalg.norm(kernel, axis=0).max() for kernel in network.kernels)

    assert longest(trained(max_norm=0.6, tied=tied)) == pytest.approx(0.6, abs=1e-5)
    assert longest(trained(tied=tied)) > 0.9


def test_dropout_spreads_the_work_over_the_units(rows, trained):
    def without_half(network):
        first, second = (network.layers[0], replace(network, layers=network.layers[1:]))
        kept = np.random.default_rng(0).random((len(rows.validation), 24)) < 0.5
        return error(second, 2 * kept * first(rows.validation), rows.validation)

    assert without_half(trained(dropout=0.5)) < 0.6 * without_half(trained())


@pytest.mark.parametrize("layers", [(24, 12, 24), (6, 6), (5,)])
def test_tied_kernels_stay_transposes_and_learn(rows, layers):
    result = fit(replace(BASE, layers=layers, tied=True), rows)
    for network in (result.initial, result.network):
        assert all(
            np.array_equal(network.kernels[at], network.kernels[-1 - at].T) for at in range((len(layers) + 1) // 2)
        )
    assert result.kept.val_loss == pytest.approx(error(result.network, rows.validation, rows.validation), rel=1e-4)
    assert result.kept.val_loss < 0.1 * result.history.val_loss[0]


def test_noise_before_the_code_makes_it_binary(rows, trained):
    def binary(network):
        return (abs(network.encode(rows.validation) - 0.5) > 0.4).mean()

    assert binary(trained(code_noise=4.0, learning_rate=0.05)) > 0.8
    assert binary(trained(code_activation="sigmoid", learning_rate=0.05)) < 0.5


@pytest.mark.parametrize("engine", ["native", "torch", "keras"])
def test_the_cosine_schedule_halves_the_second_of_two_steps(rows, engine):
    config = replace(BASE, optimizer="sgd", batch_size=None, engine=engine, schedule="constant")
    first, constant, cosine = (
        fit(replace(config, **each), rows).network.kernels[0]
        for each in ({"epochs": 1}, {"epochs": 2}, {"epochs": 2, "schedule": "cosine"})
    )
    np.testing.assert_allclose(cosine - first, (constant - first) / 2, atol=1e-7)
    assert abs(constant - first).max() > 1e-5


def test_weight_decay_takes_its_share_of_every_weight_beside_the_step(rows):
    config = replace(BASE, optimizer="adam", learning_rate=0.1, batch_size=None, epochs=1)
    plain, decayed = (fit(replace(config, weight_decay=decay), rows) for decay in (0.0, 2.0))
    for name, initial in plain.initial.arrays.items():
        np.testing.assert_allclose(plain.network.arrays[name] - decayed.network.arrays[name], 0.2 * initial, atol=1e-6)


def test_weight_decay_keeps_soap_and_the_native_engine_and_takes_every_epoch(data):
    config = config_for(data, weight_decay=0.1)
    assert (config.optimizer, engine_name(config), config.patience) == ("soap", "native", None)


def test_regularizers_reach_other_architectures(data):
    images = replace(data, rows=np.abs(data.rows[:200, :9]), columns=data.columns[:9], image_shape=(3, 3))
    config = replace(BASE, architecture="conv", layers=(4, 2, 4), epochs=2)
    plain, *others = (
        TrainingTask(replace(config, **each))(images, lambda point: False).network.kernels
        for each in ({}, {"noise": 0.5}, {"l2": 0.1}, {"weight_decay": 0.1}, {"max_norm": 0.2})
    )
    assert not any(np.array_equal(plain[0], other[0]) for other in others)
    assert max(np.linalg.norm(kernel, axis=0).max() for kernel in others[-1]) == pytest.approx(0.2, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "native", "dropout": 0.1}, "cannot serve dropout=. Use engine='torch'"),
        ({"layers": (8, 2, 4), "tied": True}, "mirror"),
        ({"architecture": "conv", "code_l1": 0.1}, "architecture='dense'"),
        ({"code_noise": 4.0, "code_activation": "relu"}, "sigmoid"),
        ({"masking": 1.0}, "at most 0.95"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, message):
    with pytest.raises(StraddledError, match=message):
        engine_name(replace(BASE, **settings))


def test_a_variant_that_would_undo_pca_gets_another_start(data):
    starts = [config_for(data, **{name: 0.1}).texts["initializer"] for name in ("noise", "dropout", "code_noise")]
    assert starts == ["pca", "glorot_uniform", "glorot_uniform"]


def test_the_estimator_takes_variants(data):
    model = straddled.Autoencoder(tied=True, noise=0.1, epochs=2).fit(data.rows).model_
    assert np.array_equal(model.network.kernels[0], model.network.kernels[-1].T)


@pytest.mark.parametrize("patience", [None, 2])
def test_early_stopping_does_not_undo_a_regularizer(data, patience):
    fitted = straddled.Autoencoder("pca", max_norm=1.0, epochs=12, patience=patience).fit(data.rows)
    assert fitted.history_.val_loss.idxmin() == 0 and (patience or len(fitted.history_) == 13)
    assert max(np.linalg.norm(kernel, axis=0).max() for kernel in fitted.model_.network.kernels) < 1.0001
