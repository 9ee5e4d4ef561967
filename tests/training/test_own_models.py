"""Users' own autoencoders: their data's shape, their calling conventions and their own losses."""

import keras
import mlflow.pyfunc
import numpy as np
import pytest
import tensorflow as tf
import torch
from keras import layers, ops
from PIL import Image
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

import straddled
from straddled import StraddledError
from straddled.comparison.plan import Comparison
from straddled.data.dataset import Dataset
from straddled.data.loading import load

RNG = np.random.default_rng(0)
ROWS = (0.2 + 0.2 * RNG.random((120, 3)) @ RNG.random((3, 12))).astype(np.float32)
COLOURS = (RNG.random((60, 1, 1, 3)) + 0.1 * RNG.random((60, 4, 6, 3))).astype(np.float32)  # channels last


def untrained(data, architecture, **options):
    """The result, and its validation loss, with the weights that the factory gave."""
    result = straddled.train(data, architecture=architecture, initializer="default", epochs=0, **options)
    return result, result.curves.val_loss[0]


def pixelwise():
    return nn.Sequential(nn.Conv2d(3, 2, 1), nn.Conv2d(2, 3, 1))


class Reshaping(nn.Module):
    """It would take colours in any order of axes, and scramble them."""

    def __init__(self):
        super().__init__()
        self.layers = pixelwise()

    def forward(self, images):
        return self.layers(images.reshape(-1, 3, 4, 6))


def lazy_pixelwise():
    return nn.Sequential(nn.LazyConv2d(2, 1), nn.LazyConv2d(3, 1))


@pytest.mark.parametrize("make", [pixelwise, Reshaping, lazy_pixelwise])
def test_channels_go_where_the_model_wants_them_and_floats_stay_unscaled(make):
    images = 5 * COLOURS - 2
    result, loss = untrained(images, make, validation=images[:9], loss="mse")
    with torch.no_grad():
        wanted = result.model.trained(torch.tensor(images[:9]).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).numpy()
    assert loss == pytest.approx(np.mean((wanted - images[:9]) ** 2), rel=1e-4)
    np.testing.assert_allclose(result.model.predict(images[:9]), wanted, atol=1e-5)


def test_a_keras_model_gets_channels_last_and_is_saved_in_the_datas_shape(tmp_path):
    def make():
        return keras.Sequential([keras.Input((4, 6, 3)), layers.Conv2D(3, 1)])

    images = COLOURS.transpose(0, 3, 1, 2)
    result, _ = untrained(images, make)
    result.model.save(tmp_path / "m")
    wanted = np.asarray(result.model.trained(COLOURS)).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(mlflow.pyfunc.load_model(str(tmp_path / "m")).predict(images), wanted, atol=1e-5)
    with pytest.raises(StraddledError, match="Open it with mlflow"):
        straddled.load(tmp_path / "m")


def test_every_source_gives_the_same_examples(tmp_path):
    tensor = torch.tensor(COLOURS, requires_grad=True)
    labels = np.arange(60) % 2
    labelled = TensorDataset(tensor, torch.tensor(labels))
    examples = tf.data.Dataset.from_tensor_slices((COLOURS, labels))
    np.save(tmp_path / "x.npy", COLOURS)
    with_labels = [DataLoader(labelled, 7), labelled, examples.batch(7), examples, (COLOURS, labels)]
    pairs = tf.data.Dataset.from_tensor_slices((COLOURS, COLOURS)).batch(7)
    dicts = DataLoader([{"image": image, "label": 1} for image in COLOURS], 7)
    for source in [*with_labels, tensor, tf.constant(COLOURS), pairs, dicts, tmp_path / "x.npy"]:
        data = load(source)
        assert data.is_prepared and data.entry_shape == (4, 6, 3)
        assert np.array_equal(data.rows, COLOURS.reshape(60, -1))
    assert all(len(load(source).classes) == 2 for source in with_labels)
    with pytest.raises(StraddledError, match="without end"):
        load(examples.repeat())


def test_a_loader_that_shuffles_gives_the_same_result_each_time():
    loader = DataLoader(torch.tensor(COLOURS), 7, shuffle=True)
    assert untrained(loader, pixelwise)[1] == untrained(loader, pixelwise)[1]


def test_a_folder_of_images_is_scaled_and_pca_helps(tmp_path):
    pixels = (230 * COLOURS).astype(np.uint8)
    for at, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{at:02}.png")
    result = straddled.train(tmp_path, architecture=pixelwise, epochs=0)
    assert result.table.initializer[0] == "pca" and result.task.config.scale == "minmax_all"
    assert result.curves.val_loss[0] < 0.7 * result.summary.baselines["baseline:mean"]
    assert np.abs(result.model.predict(pixels) - pixels).mean() < np.abs(pixels - pixels.mean(axis=0)).mean()


def test_pairs_of_one_shape_train_a_denoiser():
    loader = DataLoader(TensorDataset(torch.tensor(ROWS + 1), torch.tensor(ROWS)), 16)
    result = straddled.train(loader, architecture=Halves, epochs=0)
    np.testing.assert_allclose(result.model.predict(ROWS + 1), ROWS, atol=0.05)


class Halves(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(12, 3)
        self.decoder = nn.Linear(3, 12)


class CodeFirst(Halves):
    def forward(self, rows):
        code = self.encoder(rows)
        return code, self.decoder(code)


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Linear(12, 3)
        self.up = nn.Linear(3, 12)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (Halves, {}),
        (lambda: Halves().double(), {}),
        (CodeFirst, {"loss": nn.MSELoss(), "output": "values"}),
        (CodeFirst, {"loss": lambda outputs, rows: F.mse_loss(outputs[1], rows), "output": "values"}),
        (Unusual, {"forward": lambda model, rows: model.up(model.down(rows))}),
        (Halves, {"output": "logits"}),
        (Halves, {"loss": nn.BCEWithLogitsLoss()}),
    ],
)
def test_pca_starts_each_calling_convention(make, options):
    result = straddled.train(ROWS, architecture=make, epochs=1, learning_rate=1e-4, **options)
    np.testing.assert_allclose(result.model.predict(ROWS), ROWS, atol=0.02)


class Vae(nn.Module):
    """Its decoder ignores the code, so that its ELBO is known exactly."""

    def __init__(self, arrange):
        super().__init__()
        self.arrange = arrange
        self.heads = nn.Linear(12, 4)
        self.decoder = nn.Linear(2, 12)

    def parts(self, rows):
        mean, log_variance = self.heads(rows - 0.5).chunk(2, dim=1)
        code = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        return self.decoder(0 * code).sigmoid(), mean - mean.mean(), log_variance - log_variance.mean(), code

    def forward(self, rows):
        return self.arrange(rows, *self.parts(rows))


def negative_elbo(rows, reconstruction, mean, log_variance):
    divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
    return (F.binary_cross_entropy(reconstruction, rows, reduction="sum") + divergence) / len(rows)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x, out, mean, log_variance, code: (out, mean, log_variance),
        lambda x, out, mean, log_variance, code: [code, out, x, mean, log_variance],
        lambda x, out, mean, log_variance, code: (out, mean, (log_variance / 2).exp()),
        lambda x, out, mean, log_variance, code: {"log_var": log_variance, "mu": mean, "x_hat": out},
        lambda x, out, mean, log_variance, code: {"loss": negative_elbo(x, out, mean, log_variance), "recon": out},
        lambda x, out, mean, log_variance, code: (negative_elbo(x, out, mean, log_variance), out),
    ],
)
def test_a_vae_is_judged_by_its_elbo(arrange):
    result, loss = untrained(ROWS, lambda: Vae(arrange), validation=ROWS[:20])
    rows = torch.tensor(ROWS[:20])
    assert loss == pytest.approx(negative_elbo(rows, *result.model.trained.parts(rows)[:3]).item(), rel=1e-5)


def test_a_penalty_is_not_mistaken_for_the_whole_loss():
    result, _ = untrained(ROWS, lambda: Vae(lambda x, out, mean, *_: (mean.square().mean(), out)))
    assert result.task.config.loss == "rmse"


class Adding(keras.Model):
    def __init__(self, whole):
        super().__init__()
        self.whole = whole
        self.down = layers.Dense(3)
        self.up = layers.Dense(12)

    def call(self, rows):
        code = self.down(rows)
        self.add_loss(ops.mean(ops.square(code)))
        if self.whole:
            self.add_loss(ops.mean(ops.abs(self.up(code) - rows)))
        return self.up(code)


@pytest.mark.parametrize("whole", [True, False])
def test_what_a_keras_model_adds_is_in_its_loss(whole, tmp_path):
    rows = 10 * ROWS
    result, loss = untrained(rows, lambda: Adding(whole), validation=rows[:20])
    model = result.model.trained
    errors = np.square(model(rows[:20]) - rows[:20]).sum(axis=1).mean()
    assert loss == pytest.approx(float(sum(model.losses)) + (0 if whole else errors), rel=1e-4)
    if whole:  # a class of the user's loads without being registered
        result.model.save(tmp_path / "m")
        np.testing.assert_allclose(mlflow.pyfunc.load_model(str(tmp_path / "m")).predict(rows), model(rows), atol=1e-4)


def test_a_model_keeps_its_own_weights_where_pca_does_not_beat_them():
    def perfect():
        model = nn.Sequential(nn.Linear(12, 12), nn.ReLU(), nn.Linear(12, 12))
        for layer in model[::2]:
            nn.init.eye_(layer.weight), nn.init.zeros_(layer.bias)
        return model

    result = straddled.train(ROWS, architecture=perfect, epochs=0, loss="mse")
    assert result.curves.val_loss[0] == 0


def test_the_contestants_of_an_autoencoder_are_default_and_pca():
    assert list(Comparison.plan(Dataset.of(ROWS), architecture=Halves, runs=1).tasks) == ["default", "pca"]


def test_outputs_that_may_be_logits_are_not_taken_silently():
    with pytest.warns(UserWarning, match="output='logits'"):
        untrained(ROWS, Halves, loss=lambda outputs, rows: F.binary_cross_entropy_with_logits(outputs, rows))


@pytest.mark.parametrize(
    ("architecture", "options", "message"),
    [
        (Halves(), {}, "a function or a class that makes your model"),
        (Halves, {"loss": "bce"}, "output='logits'"),
        (Halves, {"loss": "own"}, "no loss of its own"),
        (Unusual, {}, "forward="),
        ("dense", {"output": "logits"}, "describe your own model"),
    ],
)
def test_what_cannot_work_is_refused(architecture, options, message):
    with pytest.raises(StraddledError, match=message):
        untrained(ROWS, architecture, **options)
