"""Compare initialisers by perplexity on the next-word model of Bengio, Ducharme, Vincent and Jauvin (2003).

Usage: python next_word.py [TEXT_FILE]
With no file it reads the language reference that comes with Python.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from torch import nn

import straddled

CONTEXT, VOCABULARY, EMBEDDING, HIDDEN = 4, 500, 30, 64


def next_word_model():
    return nn.Sequential(
        nn.Embedding(VOCABULARY, EMBEDDING),
        nn.Flatten(),
        nn.Linear(CONTEXT * EMBEDDING, HIDDEN),
        nn.Tanh(),
        nn.Linear(HIDDEN, VOCABULARY),  # the softmax is in the loss
    )


def compare_on(text, **options):
    words = re.findall(r"[^\W\d_]+", text.lower())
    ranks = {word: rank for rank, (word, _) in enumerate(Counter(words).most_common(VOCABULARY - 1), 1)}
    windows = np.lib.stride_tricks.sliding_window_view([ranks.get(word, 0) for word in words], CONTEXT + 1)
    defaults = {"initializers": "straddled,straddled_full,glorot_uniform,orthogonal", "runs": 3, "epochs": 5}
    return straddled.compare(
        windows[:, :-1], targets=windows[:, -1], architecture=next_word_model, batch_size=128, **defaults | options
    )


if __name__ == "__main__":
    summary = compare_on(Path(sys.argv[1]).read_text() if sys.argv[1:] else " ".join(topics.values()), track=True)
    print(summary.table[["initializer", "perplexity", "perplexity_interval"]].to_string(index=False))
