"""From documents to an index. No label plays any part."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import StraddledError, require_extra
from ..core.options import option_named
from ..core.seeds import sample, stream
from .hasher import Hasher, shortened
from .index import Index, listed, new_ids
from .linear import by_lsa, by_neighbours
from .settings import HashingConfig
from .words import Vocabulary, has_words

FIT_DOCUMENTS = 30_000  # beyond these the encoder learns from a sample
WORDS = {"default": 50_000, "lsa_itq": 10_000, "rbm": 2000}


def fit_hasher(texts: Sequence[str], settings: HashingConfig) -> tuple[Hasher, csr_array]:
    """Also returns the texts' counts."""
    if settings.method == "rbm":
        require_extra("torch")
    rng = stream(settings.seed, "hashing")
    shown = [texts[at] for at in sample(np.arange(len(texts)), FIT_DOCUMENTS, rng)]
    vocabulary, counts = Vocabulary.fit(shown, settings.words or WORDS[settings.method])
    if (rows := counts[has_words(counts)]).shape[0] < 2:
        raise StraddledError(f"Hashing needs at least 2 documents with words, and got {rows.shape[0]}.")
    if settings.method == "rbm":
        from .deep import by_autoencoder

        hasher = Hasher(vocabulary, by_autoencoder(shortened(rows), settings.bits, settings.epochs, rng), "counts")
    else:
        fit = by_neighbours if settings.method == "default" else by_lsa
        hasher = Hasher(vocabulary, fit(vocabulary.tfidf(rows), settings.bits, rng), "tfidf")
    return hasher, counts if len(shown) == len(texts) else vocabulary.counts(texts)


def build_index(texts: Sequence[str], ids: Sequence[str] | None = None, **options: Any) -> Index:
    """Fit a hasher to the texts, and index them. The options are those of `straddled hash fit`, such as `bits=32`."""
    for name in options:
        option_named(HashingConfig, name)
    texts = listed(texts)
    ids = new_ids(ids, len(texts))  # so that bad ones are refused before the fit
    hasher, counts = fit_hasher(texts, HashingConfig(**options))
    return Index.empty(hasher).add(texts, ids, counts)
