"""From documents to an index. No label plays any part."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import StraddledError, require_extra
from ..core.options import parse_options
from ..core.seeds import sample, stream
from .config import HashingConfig
from .hasher import Hasher, shortened
from .index import Index
from .linear import by_lsa, by_neighbours
from .texts import listed, new_ids
from .words import Vocabulary, has_words

FIT_DOCUMENTS = 30_000  # beyond these the encoder learns from a sample
WORDS = {"default": 50_000, "lsa_itq": 10_000, "rbm": 2000}


def fit_hasher(texts: Sequence[str], config: HashingConfig) -> tuple[Hasher, csr_array]:
    """The hasher, and the texts' counts of its words."""
    require_extra("hashing")  # now, and not at the first search
    if config.method == "rbm":
        require_extra("torch")
    rng = stream(config.seed, "hashing")
    shown = [texts[place] for place in sample(np.arange(len(texts)), FIT_DOCUMENTS, rng)]
    vocabulary, counts = Vocabulary.fit(shown, config.words or WORDS[config.method])
    hasher = _trained(vocabulary, counts[has_words(counts)], config, rng)
    if len(shown) < len(texts):
        counts = vocabulary.counts(texts)
    return hasher, counts


def _trained(vocabulary: Vocabulary, counts: csr_array, config: HashingConfig, rng: np.random.Generator) -> Hasher:
    if counts.shape[0] < 2:
        raise StraddledError(f"Hashing needs at least 2 documents with words, and got {counts.shape[0]}.")
    if config.method == "rbm":
        from .deep import by_autoencoder

        return Hasher(vocabulary, by_autoencoder(shortened(counts), config.bits, config.epochs, rng), "counts")
    fit = by_neighbours if config.method == "default" else by_lsa
    return Hasher(vocabulary, fit(vocabulary.tfidf(counts), config.bits, rng), "tfidf")


def build_index(texts: Sequence[str], ids: Sequence[str] | None = None, **options: Any) -> Index:
    """Learn binary codes from texts, and index them in memory. `fit_index` also reads files, saves and tracks.

    Args:
        texts: The documents, as a list or one column. One with no known word is left out.
        ids: A name of its own for each. By default they are numbered from 1.
        **options: `bits`, the length of a code, from 8 to 128 (64); `method`, which is `"default"`, `"lsa_itq"` or
            `"rbm"`; `words`, the most in the vocabulary; `epochs`, for each stage of `"rbm"` (10); and `seed` (0).

    Returns:
        The index, which has `search` and `add`.

    Example:
        >>> build_index(["oar and sail", "", "rye flour"], bits=8).ids
        ['1', '3']
    """
    [settings] = parse_options(options, HashingConfig)
    texts = listed(texts)
    ids = new_ids(ids, len(texts))  # so that bad ones are refused before the fit
    hasher, counts = fit_hasher(texts, HashingConfig(**settings))
    return Index.empty(hasher).add(texts, ids, counts)
