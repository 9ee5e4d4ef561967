import bz2
import gzip
import lzma
import tempfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from straddled import StraddledError
from straddled.data.loading import load
from straddled.io.options import AS_FOUND
from straddled.io.tables import FileTable

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_is_read_as_the_plain_one(tmp_path, sensors, suffix):
    path = tmp_path / f"t.csv.{suffix}"
    packed = PACKERS[suffix](sensors(50).to_csv().encode("utf-16"))
    path.write_bytes(packed)
    assert load(path).digest == load(sensors(50)).digest
    path.write_bytes(packed[: len(packed) // 2])
    with pytest.raises(StraddledError, match="cut short"):
        load(path)


def test_an_archive_is_read_as_a_folder(tmp_path, sensors):
    table = sensors(50)
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/b.parquet", table[20:].to_parquet(index=False))
        archive.writestr("logs/a.csv", table[:20].to_csv(index=False))
        archive.writestr("README.txt", "Two days.")
        archive.writestr("__MACOSX/logs/._a.csv", "\0")
    assert load(tmp_path / "t.zip").digest == load(table).digest


def test_no_copy_is_left_behind(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1.5,2\n2.5,7\n0.5,3\n"))
    load(tmp_path / "t.csv.gz")
    assert not list((tmp_path / "scratch").iterdir())


@pytest.fixture
def days(tmp_path, sensors):
    table = sensors(60)
    table[:20].to_csv(tmp_path / "day1.csv", index=False)
    table.iloc[20:40, ::-1].to_csv(tmp_path / "day2.csv", index=False, sep=";")
    table[:0].to_csv(tmp_path / "day3.csv", index=False)
    (tmp_path / "day4.csv").touch()
    table[40:].to_csv(tmp_path / "day10.csv.gz", index=False)
    (tmp_path / ".hidden.csv").write_text("x\n1\n")
    return table


def test_many_files_are_one_table(tmp_path, days):
    listed = [tmp_path / "day1.csv", str(tmp_path / "day2.csv"), tmp_path / "day1*"]
    for source in (tmp_path, str(tmp_path / "day*"), listed):
        data = load(source)
        assert (data.columns, data.digest) == (tuple(days), load(days).digest)
    assert "Skipped day3.csv, which has no rows." in load(tmp_path).notes


def test_a_file_with_other_columns_is_named(tmp_path, days):
    days.rename(columns={"heat": "cold"}).to_csv(tmp_path / "day5.csv", index=False)
    with pytest.raises(
        StraddledError, match=r"day5\.csv has other columns than day1\.csv: it lacks heat and adds cold"
    ):
        load(tmp_path)


def test_nothing_found(tmp_path):
    with pytest.raises(StraddledError, match="holds no tables"):
        load(tmp_path)
    with pytest.raises(StraddledError, match="No file matches"):
        load(tmp_path / "*.csv")


def test_parquet_keeps_what_the_frame_knew(tmp_path):
    frame = pd.DataFrame({"code": pd.Categorical([10, 20]), "word": pd.Categorical(["a", "b"]), "on": [True, False]})
    frame.assign(at=pd.Timestamp(0)).to_parquet(tmp_path / "t.parquet")
    head = FileTable(tmp_path / "t.parquet", AS_FOUND).head
    assert [head.code.dtype.name, head.word.dtype.name] == ["category", "category"]
    assert [head.on.dtype.kind, head["at"].dtype.kind] == ["b", "M"]
    assert head.code.tolist() == [10, 20]


@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 3)])
def test_a_folder_of_images(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(256, size=(6, *shape), dtype=np.uint8)
    for at, image in enumerate(pixels):
        folder = tmp_path / ("cat" if at < 2 else "dog")
        folder.mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{at}.png")
    data = load(tmp_path)
    assert (data.image_shape, data.rows.dtype, data.labels.tolist()) == (shape, np.uint8, ["cat"] * 2 + ["dog"] * 4)
    np.testing.assert_array_equal(data.rows, pixels.reshape(6, -1))
    Image.new("L", (9, 9)).save(tmp_path / "dog" / "big.jpg")
    with pytest.raises(StraddledError, match=r"big\.jpg is 9 x 9 pixels, but .* is 5 x 4"):
        load(tmp_path)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 256, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert load(tmp_path).rows.tolist() == [[0, 1, 255]]
