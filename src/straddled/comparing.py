"""`straddled.compare`: the command of that name, for Python callers."""

from dataclasses import replace
from typing import Any

import numpy as np

from .comparison.plan import Comparison
from .comparison.summary import Summary
from .data.dataset import Dataset
from .data.loading import load
from .data.packing import pack
from .io.files import scratch_folder


def compare(
    data: Any = "synthetic",
    jobs: int | None = None,
    *,
    targets: Any = None,
    track: bool = False,
    resume: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> Summary:
    """Compare initialisers on a named data set, a file or an array.

    The options are those of the command, as Python values: `initializers="straddled,pca", layers=(8, 2, 8)`.
    With `targets`, `data` is the inputs of your own model, `architecture` is a function that makes that model, and
    `loss` may be a function in its framework's convention. With `track` it is all logged to MLflow, from which
    `resume` takes what an interrupted call had finished.
    """
    if targets is not None:
        rows, packing = pack(np.asarray(data), np.asarray(targets))
        data = replace(Dataset.of(rows), packing=packing)
    comparison = Comparison.plan(data if isinstance(data, Dataset) else load(data), **options)
    if not (track or resume):
        for _ in comparison.run(jobs, scheduler):
            pass
        return comparison.summary()

    from .tracking.comparison import comparison_log

    with scratch_folder() as folder, comparison_log(comparison, folder, resume) as log:
        return log.follow(comparison.run(jobs, scheduler))
