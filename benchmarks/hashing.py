"""Hashing the 20 Newsgroups, and searching a million codes. STRADDLED_DATA must hold newsgroups.parquet."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import run
from tables import FOLDER, markdown

import straddled
from straddled.hashing.hamming import Hamming

HASH = [sys.executable, "-m", "straddled", "hash"]
CODES, QUERIES = 1_000_000, 100
RBM_EPOCHS = 10, 50  # the default, which is the best of 2, 5, 10 and 20 on held-out training posts, and its paper's


def milliseconds(search, queries):
    times = []
    for query in queries:
        began = time.perf_counter()
        search(query)
        times.append(1e3 * (time.perf_counter() - began))
    return f"median {np.median(times[1:]):.2f} ms, 95th percentile {np.quantile(times[1:], 0.95):.2f} ms"


def searching(index, texts):
    rng = np.random.default_rng(0)
    codes = rng.integers(256, size=(CODES, 16), dtype=np.uint8)
    large = replace(index.without_contents, codes=codes, ids=list(map(str, range(CODES))))
    low, high = codes.view(np.uint64).T.copy()

    def brute_force(text):
        [code] = large.hasher.codes(large.hasher.vocabulary.counts([text])).view(np.uint64)
        distances = np.bitwise_count(low ^ code[0]) + np.bitwise_count(high ^ code[1])
        near = np.flatnonzero(distances <= np.partition(distances, 9)[9])
        return near[np.argsort(distances[near], kind="stable")[:10]].tolist()

    agree = sum(large.search(text).id.astype(int).tolist() == brute_force(text) for text in texts)
    print(f"A text against {CODES:,} codes of 128 bits: {milliseconds(large.search, texts)}")
    print(f"NumPy's brute force, which {agree} of {len(texts)} equal: {milliseconds(brute_force, texts)}")
    short = Hamming(np.ascontiguousarray(codes[:, :3]), 24)
    print(
        f"A ball of radius 2 among 24 bits: {milliseconds(lambda code: short.within(code, 2), short.codes[:QUERIES])}"
    )


def main():
    posts = pd.read_parquet(FOLDER / "newsgroups.parquet")
    with tempfile.TemporaryDirectory() as folder:
        for name, part in posts.groupby("split"):
            part.to_parquet(Path(folder, f"{name}.parquet"))
        pd.concat([posts] * 10).to_parquet(Path(folder, "long.parquet"))
        query = "My motorcycle's brakes squeal"
        for title, words in {
            "hash fit on ten copies of all posts": ["fit", "--data", "long.parquet", "--bits", 128, "--out", "long"],
            "hash search in those": ["search", "long/model", query],
            "hash fit on the training posts": ["fit", "--data", "train.parquet", "--bits", 128, "--out", "posts"],
            "hash search": ["search", "posts/model", query],
            "hash add of the test posts": ["add", "posts/model", "--data", "test.parquet"],
        }.items():
            seconds, megabytes = run([*HASH, *words], folder)
            print(f"{title}: {seconds:.1f} s, {megabytes:,.0f} MB", flush=True)
        searching(straddled.load_index(Path(folder, "posts", "model")), posts.text[posts.split == "test"][:QUERIES])
        sets = ["--data", "train.parquet", "--validation", "test.parquet", "--label", "label", "--out", "."]
        tables = []
        for epochs in RBM_EPOCHS:
            run([*HASH, "evaluate", *sets, "--bits", "32,128", "--method", "rbm", "--epochs", epochs], folder)
            found = pd.read_csv(Path(folder, "summary.csv"), dtype={"bits": str})
            tables.append(found.replace("rbm", f"rbm, {epochs} epochs"))
    table = pd.concat(tables).drop_duplicates(["method", "bits"])
    shown = ["method", "bits", "precision_at_10", "precision_at_100", "recall_at_100", "fit_seconds"]
    print(markdown(table[shown].round(3).fillna("")))


if __name__ == "__main__":
    main()
