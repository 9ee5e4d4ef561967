import io
import json
from pathlib import Path

import mlflow.artifacts
import mlflow.pyfunc
import numpy as np
import pandas as pd

import straddled


def test_fit_register_search_and_add(store, cli, posts):
    table = posts(80)
    table.loc[3, "text"], table.loc[4, "text"] = "", f"=HYPERLINK(secret) {table.text[4]}"
    table.rename(columns={"text": "Body"}).to_csv("posts.csv", sep=";")
    printed = cli("hash fit --data posts.csv --text body --bits 24 --out o --register posts")
    assert "Indexed 79 documents. Left out 1" in printed and "champion" in printed

    def search(model, text, *options):
        return pd.read_csv(io.StringIO(cli("hash search", model, text, *options)), dtype={"id": str})

    local, logged = (search(model, table.text[4], "--top", 30) for model in ("o/model", "models:/posts@champion"))
    pd.testing.assert_frame_equal(local[["id", "distance"]], logged)  # which has no previews
    best = search("o/model", "--rerank", table.text[4], "--radius", 2).iloc[0]
    assert best.id == "5" and best.preview.startswith("'=HYPERLINK")
    copies = "o/model", mlflow.artifacts.download_artifacts("models:/posts@champion", dst_path="copy")
    assert [b"HYPERLINK(secret)" in Path(each, "data/index.npz").read_bytes() for each in copies] == [True, False]
    assert "--out" in cli("hash search models:/posts@champion --rerank true", table.text[4], fails=True)
    assert "no word that the model knows" in cli("hash search o/model", "the unheard", fails=True)

    served = mlflow.pyfunc.load_model("models:/posts@champion").predict(pd.DataFrame({"text": [table.text[4], "?"]}))
    assert served.ids.tolist() == [logged.id[:10].tolist(), []] and len(served.code[0]) == 6

    Path("new").mkdir()
    Path("new/note.txt").write_text(fresh := posts(1, seed=5).text[0])
    assert "There are now 80" in cli("hash add o/model --data new")
    assert search("o/model", fresh, "--rerank").id[0] == "note.txt"
    assert "these repeat: note.txt" in cli("hash add o/model --data new", fails=True)
    assert "--out" in cli("hash add models:/posts@champion --data new", fails=True)
    cli("hash add models:/posts@champion --data new --out larger --register posts")
    assert {straddled.load_index(each).ids[-1] for each in ("larger/model", "models:/posts/2")} == {"note.txt"}

    with np.load(path := Path("o/model/data/index.npz")) as file:
        arrays = dict(file)
    newer = json.dumps(json.loads(arrays["description"].tobytes()) | {"format": 2})
    np.savez(path, **arrays | {"description": np.frombuffer(newer.encode(), np.uint8)})
    assert "Upgrade straddled" in cli("hash search o/model", fresh, fails=True)
    path.write_bytes(path.read_bytes()[:500])
    assert "no whole index" in cli("hash search o/model", fresh, fails=True)


def test_evaluate_reports_each_method_and_fits_without_the_labels(store, cli, posts):
    posts(400).to_parquet("posts.parquet")
    posts(40, seed=1).to_csv("queries.csv")
    cli("hash evaluate --data posts.parquet --validation queries.csv --label label --bits 8,16 --out o")
    table = pd.read_csv("o/summary.csv")
    assert list(table.columns[:3]) == ["method", "bits", "precision_at_100"]
    assert table.method.tolist() == ["default", "default_reranked", "lsa_itq"] * 2 + ["tfidf"]
    assert table.precision_at_100[3] > 0.9 and (table.recall_at_1000 == 1).all()
    assert (table.precision_at_1000 == 0.25).all()
    assert {run.info.status for run in store.search_runs(["0"])} == {"FINISHED"}

    posts(400).assign(label=np.random.default_rng(0).integers(4, size=400)).to_csv("shuffled.csv")
    cli("hash evaluate --data shuffled.csv --label label --bits 16 --out o")
    assert pd.read_csv("o/summary.csv").precision_at_100.max() < 0.3
    assert "at most 128" in cli("hash evaluate --data shuffled.csv --label label --bits 256", fails=True)
    assert "No query has a label" in cli(
        "hash evaluate --data shuffled.csv --validation queries.csv --label label", fails=True
    )
