"""An index on disk, with no pickle, and the face that it shows to MLflow's pyfunc loader."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..core.errors import check_format, damage_named
from ..nn.activations import Activation
from ..nn.network import Network
from .hasher import Hasher
from .index import Index
from .words import Vocabulary, has_words

FORMAT = 1
WITHIN_MLFLOW_MODEL = Path("data", "index.npz")
SPARSE_PARTS = ("data", "indices", "indptr")


def save(index: Index, path: Path) -> None:
    hasher = index.hasher
    description = {
        "format": FORMAT,
        "words": hasher.vocabulary.words,
        "reads": hasher.reads,
        "activations": [layer.activation.name for layer in hasher.encoder.layers],
        "ids": index.ids,
        "given": index.given,
        "previews": index.previews,
    }
    arrays = {
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "rarity": hasher.vocabulary.rarity,
        "codes": index.codes,
        **hasher.encoder.arrays,
    }
    if index.counts is not None:
        arrays |= {part: getattr(index.counts, part) for part in SPARSE_PARTS}
    np.savez(path, allow_pickle=False, **arrays)


def load(path: Path) -> Index:
    with damage_named(path.parents[1], "index", "`hash fit`"), np.load(path, allow_pickle=False) as arrays:
        description = json.loads(arrays["description"].tobytes())
        check_format("index", description["format"], FORMAT)
        encoder = Network.from_arrays(arrays, map(Activation, description["activations"]))
        hasher = Hasher(Vocabulary(description["words"], arrays["rarity"]), encoder, description["reads"])
        counts = None
        if "indptr" in arrays:
            shape = len(description["ids"]), len(description["words"])
            counts = csr_array(tuple(arrays[part] for part in SPARSE_PARTS), shape)
        return Index(hasher, arrays["codes"], description["ids"], description["given"], description["previews"], counts)


class Served:
    def __init__(self, index: Index) -> None:
        self.index = index

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Each text's code in hexadecimal, and its nearest documents. One with no known word has none of these."""
        index = self.index
        counts = index.hasher.vocabulary.counts(frame["text"].fillna("").astype(str).tolist())
        codes = index.hasher.codes(counts)
        top = max((params or {}).get("top", 10), 1)
        distances, places = index.hamming.nearest(codes, top)
        answers: list[tuple[str, list[str], list[int]]] = []
        for row, known in enumerate(has_words(counts)):
            if known:
                ids = [index.ids[place] for place in places[row]]
                answers.append((codes[row].tobytes().hex(), ids, distances[row].tolist()))
            else:
                answers.append(("", [], []))
        return pd.DataFrame(answers, index=frame.index, columns=["code", "ids", "distances"])


def _load_pyfunc(path: str) -> Served:
    return Served(load(Path(path)))
