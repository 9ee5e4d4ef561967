import gzip
import io
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import straddled
from straddled.cli import main


@pytest.fixture
def days(tmp_path, monkeypatch, sensors):
    monkeypatch.chdir(tmp_path)
    table = sensors(120).assign(n=range(120))
    Path("days").mkdir()
    table[:50].to_csv("days/1.csv", index=False)
    table.iloc[50:, ::-1].to_csv("days/2.csv", index=False)
    straddled.train(["days/1.csv", "days/2.csv"], epochs=1).model.save("model")
    return table


def test_training_takes_several_files(store, cli, days):
    assert "2 files in days: 120 rows" in cli("train --epochs 0 --data days/1.csv --data days/2.csv")
    assert "cannot be joined" in cli("train --data synthetic --data days/1.csv", fails=True)


def test_predict_takes_the_same(cli, days):
    expected = straddled.load("model").predict(days).score
    for files in ("days", "days/*.csv", "days/1.csv days/2.csv"):
        cli(f"predict model {files} --out p.csv")
        found = pd.read_csv("p.csv")
        assert found.n.tolist() == list(range(120))
        np.testing.assert_allclose(found.score, expected, atol=1e-5)
    assert "would overwrite the input" in cli("predict model days --out days/2.csv", fails=True)

    piped = CliRunner().invoke(main, ["predict", "model", "-"], input=days.to_csv(index=False))
    np.testing.assert_allclose(pd.read_csv(io.StringIO(piped.stdout)).score, expected, atol=1e-5)


def test_the_options_of_reading(cli, days):
    Path("t.csv.gz").write_bytes(gzip.compress(f"温度の記録\n{days.to_csv(index=False)}".encode("shift_jis")))
    assert "Scored 120 rows" in cli("predict model t.csv.gz --encoding shift_jis --header-line 2 --out p.csv")


def test_a_folder_of_images_is_scored_by_file(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("all").mkdir()
    pixels = np.random.default_rng(0).integers(256, size=(30, 3, 4), dtype=np.uint8)
    for at, image in enumerate(pixels):
        Image.fromarray(image).save(f"all/{at}.png")
    model = straddled.train("all", epochs=1).model
    model.save("model")
    cli("predict model all --out p.csv")
    found = pd.read_csv("p.csv")
    assert found.file.tolist() == [f"{at}.png" for at in range(30)]
    np.testing.assert_allclose(found.score, model.predict(pixels.reshape(30, -1)).score, atol=1e-6)
    Image.new("L", (9, 9)).save("big.png")
    assert "the model takes 12 values" in cli("predict model big.png", fails=True)


def test_the_model_remembers_a_word_for_a_blank(cli, days):
    marked = days.astype({"flow": object})
    marked.loc[:79, "flow"] = "MM"
    marked.to_csv("t.csv", index=False)
    straddled.train("t.csv", missing="MM", epochs=1).model.save("buoy")
    model = straddled.load("buoy")
    assert "flow" in model.columns
    expected = model.predict(days[:3].assign(flow=np.nan)).score
    np.testing.assert_allclose(model.predict(["t.csv"]).score[:3], expected, atol=1e-6)
    np.testing.assert_allclose(mlflow.pyfunc.load_model("buoy").predict(marked[:3]).score, expected, atol=1e-6)
