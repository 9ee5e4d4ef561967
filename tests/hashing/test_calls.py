import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

import straddled
from straddled import StraddledError
from straddled.api.hashing import add_to_index, evaluate_hashing, fit_index, search_index
from straddled.hashing import cosine


def test_a_file_a_frame_a_list_and_the_command_give_one_index(store, cli, posts, capsys):
    table = posts(40)
    table.to_csv("posts.csv", index=False)
    indexes = [fit_index(data, bits=16) for data in ("posts.csv", table, list(table.text))]
    assert capsys.readouterr().out == "" and not store.search_runs(["0"])
    cli("hash fit --data posts.csv --bits 16 --out o")
    expected = search_index("o/model", table.text[3], top=40)
    for index in indexes:
        pd.testing.assert_frame_equal(search_index(index, table.text[3], top=40), expected)
    assert repr(indexes[0]).startswith("<Index of 40 documents: 16 bits")


def test_a_call_registers_and_refuses_a_bad_name_before_any_work(store, posts):
    with pytest.raises(StraddledError, match="name"):
        fit_index(posts(20), bits=8, register="a/b")
    assert not store.search_runs(["0"])
    fit_index(posts(20), bits=8, register="posts")
    add_to_index("models:/posts@champion", ["boat1 boat2"], register="posts")
    assert straddled.load_index("models:/posts/2").ids[-1] == "21"


def test_an_index_and_a_trained_model_never_replace_each_other(store, cli, posts, sensors):
    sensors(60).to_csv("rows.csv", index=False)
    cli("train --data rows.csv --epochs 1 --out trained")
    with pytest.raises(StraddledError, match="out= would remove"):
        fit_index(posts(20), bits=8, out="trained")
    fit_index(posts(20), bits=8, out="index")
    with pytest.raises(StraddledError, match="out= would remove"):
        add_to_index("index/model", ["boat1"], out="trained")
    assert "--out would remove" in cli("train --data rows.csv --epochs 1 --out index", fails=True)
    assert len(straddled.load("trained/model").columns) == 6 and len(straddled.load_index("index/model").ids) == 20


def test_an_index_that_grew_in_place_can_be_fitted_again(tmp_path, posts):
    fit_index(posts(20), bits=8, out=tmp_path)
    add_to_index(tmp_path / "model", pd.DataFrame({"text": ["boat1", "cake2"], "key": [70, np.nan]}), id="key")
    assert straddled.load_index(tmp_path / "model").ids[-2:] == ["70", ""]
    fit_index(posts(12), bits=8, out=tmp_path)
    assert len(straddled.load_index(tmp_path / "model").ids) == 12


def test_an_evaluation_returns_the_table_that_it_writes(tmp_path, posts):
    table = evaluate_hashing(posts(80), "label", validation=posts(8, seed=1), bits=[8, 16, 8], out=tmp_path)
    assert table.bits.dropna().tolist() == [8, 8, 8, 16, 16, 16] and table.precision_at_1.min() > 0.8
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "summary.csv", dtype={"bits": "Int64"}), table)
    with pytest.raises(StraddledError, match="Did you mean label"):
        evaluate_hashing(posts(80), "lable")


def test_rbm_takes_ten_epochs_unless_told(posts):
    default, ten = (
        straddled.build_index(posts(12).text, bits=8, method="rbm", **more) for more in ({}, {"epochs": 10})
    )
    np.testing.assert_array_equal(default.hasher.encoder.kernels[0], ten.hasher.encoder.kernels[0])


def test_without_faiss_the_modules_import_and_the_command_says_what_to_install(tmp_path, posts, root):
    posts(20).to_csv(tmp_path / "posts.csv")
    script = "import sys; sys.modules['faiss'] = None; from straddled.cli import main; main()"
    command = [sys.executable, "-c", script, "hash", "fit", "--data", "posts.csv"]
    environment = os.environ | {"PYTHONPATH": str(root / "src"), "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    errors = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stderr
    assert errors == "Error: This needs the hashing extra. To install it, run: pip install faiss-cpu\n"
    assert not Path(tmp_path, "mlflow.db").exists()


@given(st.integers(2, 30), st.integers(1, 100))
def test_the_cosine_search_is_brute_force_in_blocks_of_any_size(count, cells):
    rows = normalize(np.random.default_rng(count).random((count, 5)))
    expected = np.argsort(-rows @ rows.T, axis=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cosine, "COMPARED_CELLS", cells)
        _, others = cosine.most_similar(csr_array(rows), csr_array(rows), count // 2, skip_own=True)
        _, ordered = cosine.most_similar(csr_array(rows), csr_array(rows), count, among=expected[:, ::-1])
    assert others.tolist() == expected[:, 1 : count // 2 + 1].tolist()
    assert ordered.tolist() == expected.tolist()
