"""Layer by layer, in both frameworks."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import torch
from keras import layers
from torch import nn

from straddled import StraddledError, draw, initialize, names
from straddled.adapters import torch as torch_adapter
from straddled.adapters.keras import Initializer
from straddled.initializers import contracts
from straddled.initializers.registry import resolve


def keras_model(shape, *stack):
    return keras.Sequential([keras.Input(shape), *stack])


def test_straddled_sums_wrapped_inputs_in_both_frameworks():
    ours, theirs, row = (
        nn.Linear(5, 3),
        keras_model((5,), layers.Dense(3, bias_initializer="ones")),
        [[1.0, 2, 3, 4, 5]],
    )
    for model in (ours, theirs):
        initialize(model, "straddled")
    assert ours(torch.tensor(row)).tolist() == theirs(np.array(row)).numpy().tolist() == [[5, 7, 3]]


@pytest.mark.parametrize("name", [name for name in names() if isinstance(resolve(name), contracts.KernelInitializer)])
def test_one_seed_gives_equal_weights_in_both_frameworks(name):
    ours = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 3))
    theirs = keras_model((5,), layers.Dense(8, "relu"), layers.Dense(3))
    for model in (ours, theirs):
        initialize(model, name, seed=3)
    assert all(
        np.array_equal(a.detach().numpy().T, b) for a, b in zip(ours.parameters(), theirs.get_weights(), strict=True)
    )
    assert np.array_equal(theirs.get_weights()[0], draw(name, (5, 8), seed=3))


PAIRS = {
    "1D": lambda: (nn.Conv1d(4, 6, 3), layers.Conv1D(6, 3), 1),
    "2D": lambda: (nn.Conv2d(4, 6, (3, 2)), layers.Conv2D(6, (3, 2)), 2),
    "3D": lambda: (nn.Conv3d(4, 2, 3), layers.Conv3D(2, 3), 3),
    "grouped": lambda: (nn.Conv2d(4, 6, 3, groups=2), layers.Conv2D(6, 3, groups=2), 2),
    "depthwise": lambda: (nn.Conv2d(4, 8, 3, groups=4), layers.DepthwiseConv2D(3, depth_multiplier=2), 2),
    "transposed 1D": lambda: (nn.ConvTranspose1d(4, 6, 3), layers.Conv1DTranspose(6, 3), 1),
    "transposed 2D": lambda: (nn.ConvTranspose2d(4, 3, (2, 3)), layers.Conv2DTranspose(3, (2, 3)), 2),
    "separable": lambda: (
        nn.Sequential(nn.Conv2d(4, 4, 3, groups=4, bias=False), nn.Conv2d(4, 5, 1)),
        layers.SeparableConv2D(5, 3),
        2,
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_convolutions_give_equal_outputs(kind):
    ours, layer, axes = PAIRS[kind]()
    images = np.random.default_rng(0).random((2, *[5] * axes, 4), np.float32)
    theirs = keras_model(images.shape[1:], layer)
    for model in (ours, theirs):
        assert not initialize(model, "orthogonal", seed=1).left
    output = ours(torch.tensor(images).movedim(-1, 1)).movedim(1, -1)
    np.testing.assert_allclose(output.detach(), theirs(images), atol=1e-5)


@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_a_straddled_convolution_of_equal_channels_is_the_identity(kind, groups):
    initialize(layer := kind(4, 4, 3, padding=1, groups=groups), "straddled")
    images = torch.rand(1, 4, 5, 5)
    assert torch.allclose(layer(images), images)


def test_fans():
    [depthwise], [transposed] = map(torch_adapter.slots, (nn.Conv2d(4, 4, 3, groups=4), nn.ConvTranspose2d(2, 8, 3)))
    assert (depthwise.shape.fan_in, depthwise.shape.fan_out) == (9, 9)
    assert transposed.shape.fan_in == 18


@pytest.mark.parametrize("name", ["he_uniform", "glorot_uniform"])
def test_keras_attention_and_depthwise_layers_get_the_spread_that_keras_gives_them(name):
    def attention(initializer):
        layer = layers.MultiHeadAttention(4, 16, kernel_initializer=initializer)
        layer.build((None, 5, 48), (None, 5, 48))
        return [layer.query_dense.kernel.numpy(), layer.output_dense.kernel.numpy()]

    def depthwise(initializer):
        return keras_model((8, 8, 64), layers.DepthwiseConv2D(3, depth_multiplier=4, depthwise_initializer=initializer))

    started = depthwise("zeros")
    initialize(started, name, seed=0)
    ours = [*attention(Initializer(name, seed=0)), started.get_weights()[0]]
    theirs = [*attention(name), depthwise(name).get_weights()[0]]
    assert [kernel.std() for kernel in ours] == pytest.approx([kernel.std() for kernel in theirs], rel=0.08)


def test_equal_layers_differ_and_a_seed_repeats_both():
    first, second = (nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)) for _ in range(2))
    for model in (first, second):
        initialize(model, "glorot_uniform", seed=0)
    assert not torch.equal(first[0].weight, first[1].weight)
    assert all(map(torch.equal, first.parameters(), second.parameters()))

    shared = Initializer("glorot_uniform", seed=0)
    kernels = keras_model((8,), *(layers.Dense(8, kernel_initializer=shared) for _ in range(2))).get_weights()[::2]
    assert all(np.array_equal(kernel, layer.weight.detach().T) for kernel, layer in zip(kernels, first, strict=True))


def test_a_keras_initializer_survives_cloning_and_a_new_process(tmp_path):
    initializer = Initializer("straddled", seed=4, gain=2.0, noise=0.1)
    model, rows = keras_model((5,), layers.Dense(3, kernel_initializer=initializer)), np.ones((1, 5))
    assert np.array_equal(keras.models.clone_model(model)(rows), model(rows))
    model.save(tmp_path / "m.keras")
    code = (
        "import keras, numpy, straddled.adapters.keras; m = keras.saving.load_model('m.keras');"
        "print(m.layers[0].kernel_initializer.get_config(), m(numpy.ones((1, 5))).numpy().tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == f"{initializer.get_config()} {model(rows).numpy().tolist()}"
    assert initializer.get_config()["name"] == "straddled:gain=2.0:noise=0.1"


def test_a_keras_initializer_can_be_told_of_a_transposed_layer():
    told = layers.Conv1DTranspose(3, 3, kernel_initializer=Initializer("straddled", transposed=True))
    told, found = (keras_model((4, 5), layer) for layer in (told, layers.Conv1DTranspose(3, 3)))
    initialize(found, "straddled")
    assert np.array_equal(told.get_weights()[0], found.get_weights()[0])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LazyLinear(3),
        lambda: nn.utils.weight_norm(nn.Linear(3, 3)),
        lambda: nn.utils.parametrizations.weight_norm(nn.Linear(3, 3)),
        lambda: nn.Linear(3, 3, device="meta"),
    ],
)
def test_a_layer_that_cannot_be_set_is_refused_by_name_and_nothing_changes(make):
    model = nn.ModuleDict({"plain": nn.Linear(3, 3), "awkward": make()})
    before = model.plain.weight.clone()
    with pytest.raises(StraddledError, match="'awkward'"):
        initialize(model, "straddled")
    assert torch.equal(model.plain.weight, before)


def test_an_unbuilt_keras_model_is_refused_by_name():
    with pytest.raises(StraddledError, match=r"'late'.*no weights yet"):
        initialize(keras.Sequential([layers.Dense(3, name="late")]), "straddled")


@pytest.mark.parametrize("kind", ["float16", "bfloat16", "float64"])
def test_the_type_is_kept(kind):
    ours, theirs = nn.Linear(6, 4, dtype=getattr(torch, kind)), keras_model((6,), layers.Dense(4, dtype=kind))
    for model in (ours, theirs):
        initialize(model, "orthogonal", seed=0)
    assert (ours.weight.dtype, theirs.weights[0].dtype) == (getattr(torch, kind), kind)
    for kernel in (ours.weight.detach().double().T, theirs.get_weights()[0].astype(float)):
        np.testing.assert_allclose(kernel, draw("orthogonal", (6, 4), seed=0), atol=0.01)


def test_every_torch_weight_is_reported():
    model = nn.ModuleDict(
        {
            "words": nn.Embedding(9, 4, padding_idx=1),
            "memory": nn.LSTM(4, 4),
            "norm": nn.BatchNorm1d(4),
            "frozen": nn.Linear(4, 4).requires_grad_(False),
            "head": nn.Linear(4, 9),
        }
    )
    model.head.weight = model.words.weight
    before = {name: weight.clone() for name, weight in model.named_parameters(remove_duplicate=False)}
    report = initialize(model, "straddled")
    assert report.set == {"words.weight": "straddled", "head.bias": "zeros", "head.weight": "tied to words.weight"}
    assert report.left.keys() == before.keys() - report.set.keys()
    assert report.left["frozen.weight"] == "frozen" and "LSTM" in str(report)
    assert all(torch.equal(model.get_parameter(name), before[name]) for name in report.left)
    assert model.words.weight.sum(dim=1).tolist() == [1, 0, *[1] * 7]


def test_every_keras_weight_is_reported():
    inner = keras.Sequential([layers.Dense(4, name="frozen", trainable=False), layers.Dense(2, name="head")], name="in")
    model = keras_model((3,), layers.Embedding(9, 4, name="words"), layers.LSTM(4), layers.BatchNormalization(), inner)
    report = initialize(model, "straddled")
    assert report.set.keys() == {"words/embeddings", "in/head/kernel", "in/head/bias"}
    assert report.left["in/frozen/kernel"] == "frozen"
    assert len(report.set) + len(report.left) == len(model.weights)
