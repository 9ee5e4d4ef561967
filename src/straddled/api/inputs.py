"""What the calls that take data have in common."""

from typing import Any

from ..adapters.randomness import seeded
from ..core.options import Option
from ..data.dataset import Dataset
from ..data.loading import load
from ..io.options import ReadOptions
from ..reports.console import Console

JOBS = Option("jobs", int, None, at_least=1, none="all")


def load_data(data: Any, validation: Any, read_options: dict[str, Any], console: Console) -> Dataset:
    """Load the data, and say how it was read."""
    with seeded(0):  # so that a loader that shuffles gives the same rows each time
        dataset = load(data, validation, ReadOptions(**read_options))
    console.echo(*dataset.notes)
    if dataset.validation:
        console.echo(*dataset.validation.notes)
    return dataset
