"""The frameworks draw from global generators. We borrow those, and put them back as they were."""

import multiprocessing
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


@contextmanager
def seeded(seed: int, framework: str | None = None) -> Iterator[None]:
    """Within this block the global generators start from the seed. Keras's layers take their seeds from Python's."""
    with ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        if sys.modules.get("torch"):
            torch = sys.modules["torch"]
            cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            restoring.enter_context(torch.random.fork_rng(cards))
            for generator in [torch.default_generator, *(torch.cuda.default_generators[card] for card in cards)]:
                generator.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)
        # TensorFlow's own state cannot be read and put back, so it is seeded only in a worker, which is ours.
        if framework == "keras" and multiprocessing.current_process().name != "MainProcess":
            sys.modules["keras"].utils.set_random_seed(seed)
        yield
