"""How well a linear SVM tells the classes apart from the codes alone."""

import warnings
from collections.abc import Callable

import numpy as np

from ..core.seeds import sample
from ..data.splits import Split
from ..nn.losses import imputed

FIT_ROWS, TEST_ROWS = 3000, 5000


def separability(encode: Callable[[np.ndarray], np.ndarray], split: Split) -> float:
    """The SVM is fitted to the codes of training rows, and this is its accuracy on those of validation rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    def labelled(rows: np.ndarray, classes: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        index = sample(np.flatnonzero(classes >= 0), most, np.random.default_rng(0))
        return encode(imputed(rows[index], split.fill)).astype(float), classes[index]

    if len(np.unique(split.train_classes[split.train_classes >= 0])) < 2 or (split.classes < 0).all():
        return np.nan
    known, fresh = (
        labelled(split.train, split.train_classes, FIT_ROWS),
        labelled(split.validation, split.classes, TEST_ROWS),
    )
    if len(np.unique(known[1])) < 2:
        return np.nan
    # Standardised, so that the size of a code, which a linear decoder can undo, earns nothing.
    mean, size = known[0].mean(axis=0), known[0].std(axis=0) + 1e-9
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        machine = LinearSVC(dual=False, tol=1e-3).fit((known[0] - mean) / size, known[1])
    return float(machine.score((fresh[0] - mean) / size, fresh[1]))
