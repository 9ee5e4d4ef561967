import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import NumbaError

from straddled import Autoencoder
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.initializers.registry import resolve
from straddled.training.config import TrainingConfig
from straddled.training.engines.native import engine_for_cores
from straddled.training.engines.native.jit import compiled
from straddled.training.engines.native.products import PANEL, product
from straddled.training.engines.native.single import NativeEngine
from straddled.training.engines.native.vectors import LANES
from straddled.training.loop import fit

SIZES = st.integers(1, 40) | st.integers(120, 300)


@given(SIZES, SIZES, SIZES, st.booleans(), st.booleans(), st.booleans())
def test_products_of_any_shape_are_numpys(height, depth, width, turn_a, turn_b, add):
    rng = np.random.default_rng(0)

    def matrix(rows, columns, turned):
        return matrix(columns, rows, False).T if turned else rng.random((rows, columns + LANES), "f")[:, :columns]

    a, b, room = (
        matrix(height, depth, turn_a),
        matrix(depth, width, turn_b),
        rng.random((height + 1, width + 2 * LANES), "f"),
    )
    before = room.copy()
    product(a, b, room[:height, :width], add, np.zeros(PANEL, "f"))
    np.testing.assert_allclose(room[:height, :width], a @ b + add * before[:height, :width], rtol=1e-5)
    assert np.array_equal(room[height:], before[height:]) and np.array_equal(room[:, -LANES:], before[:, -LANES:])


@pytest.mark.parametrize(
    ("name", "columns", "layers", "batch_size"),
    [("straddled", 10, (64, 33, 64), 7), ("he_normal", 17, (47, 16, 3, 80), 200), ("he_normal", 300, (500, 400), 600)],
)
def test_leaving_out_dead_units_changes_nothing(name, columns, layers, batch_size):
    rows = split(Dataset.of(1 + np.random.default_rng(0).random((900, columns))), "none", 0)
    config = TrainingConfig(resolve(name), layers, "relu", "linear", "none", "mse", "momentum", 0.002, batch_size, 6)
    native, plain = (fit(replace(config, engine=engine), rows) for engine in ("native", "torch"))
    np.testing.assert_allclose(native.history.val_loss, plain.history.val_loss, rtol=1e-3)
    for key, array in native.network.arrays.items():
        np.testing.assert_allclose(array, plain.network.arrays[key], atol=2e-4)
    engine = NativeEngine(native.network, config, rows.scaler.fill)
    engine.epoch(rows.train, np.arange(len(rows.train)), batch_size, 1e-9)
    assert engine.work.live.sum() < engine.work.widths.sum()


@pytest.mark.parametrize(("optimizer", "rate"), [("momentum", 0.1), ("soap", 0.0001)])
def test_one_model_on_several_cores_is_the_same_on_any_number(optimizer, rate):
    rows = split(Dataset.of(np.random.default_rng(0).random((1000, 150))), "minmax", 0)
    config = TrainingConfig(resolve("straddled_full"), (300, 20, 300), batch_size=530, epochs=3)
    config = replace(config, optimizer=optimizer, learning_rate=rate)
    plain, one, three = (fit(config, rows, cores=cores) for cores in (None, 1, 3))
    assert len(engine_for_cores(plain.initial, config, rows.scaler.fill, 800, 3).shards) == 4
    assert all(map(np.array_equal, one.network.kernels, three.network.kernels))
    for key in ("train_loss", "val_loss"):
        np.testing.assert_allclose(three.history[key], plain.history[key], rtol=1e-5)


@pytest.mark.parametrize("lanes", sorted({4, 16} - {LANES}))
def test_vectors_of_other_widths_give_the_same_curve(tmp_path, lanes):
    """The processor's features decide only the width here: LLVM splits vectors that the registers cannot hold."""
    features = "+avx512f" if lanes == 16 else ""
    script = f"""
import numba
numba.njit(lambda: 0)()  # Numba now has its target, whatever its config says next
numba.config.CPU_FEATURES = "{features}"
import numpy as np, straddled
from straddled.training.engines.native.vectors import LANES
rows = np.random.default_rng(0).random((300, 21))
print(LANES, straddled.Autoencoder("he_normal", epochs=3, output="sigmoid").fit(rows).history_.val_loss.iloc[-1])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
    here = Autoencoder("he_normal", epochs=3, output="sigmoid").fit(np.random.default_rng(0).random((300, 21)))
    expected = [lanes, here.history_.val_loss.iloc[-1]]
    assert list(map(float, printed.split())) == pytest.approx(expected, rel=1e-4)


def test_numba_still_takes_the_option_that_turns_off_reference_counting():
    def allocates(count):
        return np.zeros(count)

    with pytest.raises(NumbaError, match="zeros"):
        compiled(allocates)(3)
