import hashlib
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from straddled import StraddledError
from straddled.core.spelling import called_from
from straddled.data.loading import load
from straddled.data.splits import set_aside, split
from straddled.io.options import ReadOptions

CELLS = ["1.5", " 2 ", "-3e2", "NA", "", "ERR", "1,234.5", "2,000", "$4", "(5)", "6%", "7-", "1_0", "1.234,5", "-200"]


def assert_same(ours, theirs):
    assert (ours.columns, ours.digest, ours.labels_digest) == (theirs.columns, theirs.digest, theirs.labels_digest)
    assert ours.form == theirs.form and ours.notes[1:] == theirs.notes[1:]


@pytest.mark.parametrize(
    "backend", [{}, {"dtype_backend": "pyarrow"}, {"dtype_backend": "numpy_nullable"}, {"dtype": str}]
)
def test_a_frame_is_read_as_its_file_is(tmp_path, sensors, backend):
    table = sensors(40).assign(n=range(40), kept=range(40), site="north", on=True, fault=["no", " yes"] * 20)
    table = table.assign(at=pd.date_range("2024-01-01", periods=40))
    table.loc[3, ["flow", "heat"]] = -200, np.nan
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ReadOptions(label="fault", ignore="hum", keep="kept", missing="-200")
    from_file = load(tmp_path / "t.csv", read_options=options)
    assert from_file.columns == ("speed", "flow", "heat", "load", "volts", "kept", "site", "on")
    assert_same(load(pd.read_csv(tmp_path / "t.csv", **backend), read_options=options), from_file)
    assert_same(load(table.astype({"site": "category"}).set_axis([7] * 40), read_options=options), from_file)


@given(
    st.lists(st.sampled_from(CELLS), min_size=3, max_size=8), st.sampled_from([object, "string[python]", "category"])
)
def test_cells_mean_the_same_in_a_frame_and_a_file(tmp_path_factory, cells, dtype):
    frame = pd.DataFrame({"a": np.arange(20) % 3 + 0.5, "b": ["0.25"] * (20 - len(cells)) + cells})
    path = tmp_path_factory.mktemp("t") / "t.csv"
    frame.to_csv(path, index=False)
    options = ReadOptions(missing="-200")
    assert_same(load(frame.astype({"b": dtype}), read_options=options), load(path, read_options=options))


def test_validation_rows_come_from_any_source(tmp_path, sensors):
    table = sensors(30)
    held = sensors(9, seed=1)
    held.to_csv(tmp_path / "v.csv")
    for validation in (tmp_path / "v.csv", held.iloc[:, ::-1].assign(more=1), held.to_numpy(), load(held)):
        np.testing.assert_allclose(load(load(table), validation).validation.rows, held, rtol=1e-6)
    with pytest.raises(StraddledError, match="lacks 'heat'"):
        load(table, held.drop(columns="heat"))
    with pytest.raises(StraddledError, match="validation= must have the training data's columns"):
        load(table, "synthetic")


def test_an_array_is_used_whole_unless_options_are_given():
    rows = np.column_stack([np.arange(10), np.arange(10) ** 2 / 3, np.arange(10) % 2])
    assert load(rows).rows is rows and load(rows.tolist()).shape == (10, 3)
    assert load(rows, read_options=ReadOptions(label="last", keep="0")).columns == ("0", "1")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame(), "no rows"),
        (pd.DataFrame({"a": list("xyz")}), "no numeric column"),
        ([[1], [1, 2]], "one length"),
    ],
)
def test_bad_sources_are_refused_with_the_cause(source, message):
    with pytest.raises(StraddledError, match=message):
        load(source)


def test_an_option_is_spelled_for_its_caller(sensors):
    table = sensors(20).assign(n=range(20))
    assert "Pass keep= to" in " ".join(load(table).notes)
    with called_from("terminal"):
        assert "Pass --keep to" in " ".join(load(table).notes)


def test_one_long_label_does_not_multiply_memory(tmp_path, sensors):
    sensors(2000).assign(note=["x" * 20_000] + ["a"] * 1999).to_csv(tmp_path / "t.csv", index=False)
    tracemalloc.start()
    data = load(tmp_path / "t.csv", read_options=ReadOptions(label="note"))
    assert data.labels_digest and len(split(data, "standard", 0).labels) == 400
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60e6  # as text of one width they take 160 MB


def test_the_digest_of_labels_is_that_of_text_of_one_width():
    """Stored runs and studies resume by it."""
    table = pd.read_csv(io.StringIO("a,kind\n1.5,é\n2.5,  longest \n0.5,\n4.5,é\n3.5,b\n"))
    data = set_aside(load(table, read_options=ReadOptions(label="kind")), seed=0)
    fixed = np.array([*data.labels, *data.validation.labels], "U10")
    assert sorted(fixed) == ["", "b", "longest", "é", "é"]
    assert data.labels_digest == hashlib.sha256(fixed.tobytes()).hexdigest()[:16]


def test_repeated_names_and_any_index(tmp_path, sensors):
    table = sensors(30).set_axis(["a", "a", "b", "b", "a", 7], axis="columns")
    table.to_csv(tmp_path / "t.csv", index=False)
    index = pd.MultiIndex.from_product([["x", "y"], range(15)])
    assert_same(load(table.set_axis(index)), load(tmp_path / "t.csv"))


def test_a_polars_frame_is_read_as_its_file_is(tmp_path, sensors):
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(sensors(30).assign(at=pd.date_range("2024-01-01", periods=30)))
    frame.write_csv(tmp_path / "t.csv")
    for source in (frame, frame.lazy()):
        assert_same(load(source), load(tmp_path / "t.csv"))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_its_array(sensors, kind):
    rows = sensors(30).clip(lower=0).to_numpy()
    assert load(kind(rows)).digest == load(rows).digest
    assert load(pd.DataFrame(rows).astype("Sparse[float]")).digest == load(pd.DataFrame(rows)).digest
    with pytest.raises(StraddledError, match="made dense"):
        load(kind((100_000, 100_000)))


@pytest.mark.parametrize(
    ("shape", "image_shape"), [((4, 5), (4, 5)), ((4, 5, 3), (4, 5, 3)), ((4, 5, 1), (4, 5)), ((2, 4, 5), None)]
)
def test_an_array_of_images_is_read_as_its_file_is(tmp_path, shape, image_shape):
    images = np.random.default_rng(0).integers(256, size=(30, *shape), dtype=np.uint8)
    np.save(tmp_path / "t.npy", images)
    for source in (images, list(images), tmp_path / "t.npy"):
        data = load(source)
        assert data.image_shape == image_shape
        np.testing.assert_array_equal(data.rows, images.reshape(30, -1))
