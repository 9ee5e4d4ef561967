import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import straddled
from straddled import StraddledError
from straddled.hashing.config import HashingConfig
from straddled.hashing.evaluation import evaluate
from straddled.hashing.hamming import Hamming
from straddled.io.documents import read_documents


@given(st.integers(8, 128), st.sampled_from([1, 50, 20_000]), st.integers(0, 3))
def test_searches_return_what_brute_force_does(bits, count, radius):
    rng = np.random.default_rng(0)
    flags = rng.random((count, bits)) < 3 / bits
    codes = np.packbits(flags, axis=1, bitorder="little")
    distances = (flags != flags[0]).sum(axis=1)
    order, search = np.argsort(distances, kind="stable"), Hamming(codes, bits)
    [found], [places] = search.nearest(codes[:1], 20)
    assert places.tolist() == order[:20].tolist() and found.tolist() == distances[order[:20]].tolist()
    assert search.within(codes[0], radius)[1].tolist() == order[distances[order] <= radius].tolist()


def test_a_small_ball_is_looked_up_and_not_scanned():
    search = Hamming(np.random.default_rng(0).integers(256, size=(20_000, 2), dtype=np.uint8), 16)
    assert len(search.within(search.codes[0], 2)[1]) > 20
    assert "_table" in vars(search) and "_list" not in vars(search)
    assert len(Hamming(search.codes[:, :1].copy(), 8).within(search.codes[0, :1], 99)[1]) == 20_000


@pytest.mark.parametrize(("method", "count"), [("default", 12), ("default", 700), ("lsa_itq", 200), ("rbm", 200)])
def test_texts_on_one_subject_get_near_codes(posts, method, count):
    table, queries = posts(count), posts(20, seed=1)
    index = straddled.build_index(table.text, table.label + table.index.astype(str), bits=20, method=method, epochs=8)
    hits = [index.search(text, top=3).id.str.startswith(label).mean() for text, label in queries.to_numpy()]
    assert np.mean(hits) > 0.85
    assert index.codes.shape == (count, 3) and not (index.codes[:, 2] >> 4).any()


def test_added_documents_are_found_and_nothing_else_changes(posts):
    index, more = straddled.build_index(posts(60).text, bits=16), ["", *posts(5, seed=1).text]
    larger = index.add(more)
    assert larger.ids[60:] == ["62", "63", "64", "65", "66"] and np.array_equal(larger.codes[:60], index.codes)
    best = larger.search(more[3], rerank=True).iloc[0]
    assert (best.id, best.distance, round(best.similarity, 4)) == ("64", 0, 1)
    with pytest.raises(StraddledError, match="these repeat: 7"):
        larger.add(["oar"], ["7"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index, table: index.add(table), "one column of texts, got a DataFrame"),
        (lambda index, table: index.add({"a": "boat1"}), "got a dict"),
        (lambda index, table: index.add([b"boat1"]), "one is b'boat1'"),
        (lambda index, table: index.add(["boat1", None], ["", ""]), "repeat: a blank"),
        (lambda index, table: index.search(["boat1"]), "one text, got list"),
        (lambda index, table: index.search("boat1", top=2.5), "top"),
        (lambda index, table: index.search("boat1", radius=-1), "radius"),
    ],
)
def test_what_is_no_text_or_count_is_refused(posts, call, message):
    with pytest.raises(StraddledError, match=message):
        call(straddled.build_index(posts(20).text, bits=8), posts(3))


def test_an_index_made_in_python_is_saved_and_replaces_nothing(posts, tmp_path):
    index, query = straddled.build_index(posts(20).text, bits=8), ("boat1 boat2", np.int64(3), np.int64(8), True)
    straddled.save_index(index, str(tmp_path / "a" / "b"))
    pd.testing.assert_frame_equal(straddled.load_index(tmp_path / "a" / "b").search(*query), index.search(*query))
    with pytest.raises(StraddledError, match="not empty"):
        straddled.save_index(index, tmp_path)


@given(
    st.lists(
        st.lists(st.sampled_from(["oar", "sail", "the", "mast", "?", "hull"]), max_size=3).map(" ".join), max_size=6
    )
)
def test_any_few_documents_are_indexed_or_refused_in_words(texts):
    try:
        index = straddled.build_index(texts, bits=8)
    except StraddledError as error:
        assert "words" in str(error)
    else:
        assert index.search(texts[int(index.ids[0]) - 1]).distance[0] == 0


def test_precision_on_the_newsgroups(shared):
    path = shared / "data" / "newsgroups.parquet"
    documents, training = read_documents(path, label="label"), pd.read_parquet(path).split == "train"
    parts = (documents.take(np.flatnonzero(mask)) for mask in (training, ~training))
    rows = evaluate(*parts, [HashingConfig(32), HashingConfig(128), HashingConfig(32, "lsa_itq")])
    found = {(row["method"], row["bits"]): row["precision_at_100"] for row in rows}
    assert found["default", 32] >= 0.57 and found["default", 128] >= 0.58 and found["lsa_itq", 32] >= 0.434
