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

    known_classes = np.unique(split.train_classes[split.train_classes >= 0])  # a row with no label has -1
    if len(known_classes) < 2 or (split.classes < 0).all():
        return np.nan
    train_codes, train_classes = labelled(split.train, split.train_classes, FIT_ROWS)
    test_codes, test_classes = labelled(split.validation, split.classes, TEST_ROWS)
    if len(np.unique(train_classes)) < 2:
        return np.nan
    # Standardised, so that the size of a code, which a linear decoder can undo, earns nothing.
    mean = train_codes.mean(axis=0)
    deviation = train_codes.std(axis=0) + 1e-9
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(dual=False, tol=1e-3).fit((train_codes - mean) / deviation, train_classes)
    return float(svm.score((test_codes - mean) / deviation, test_classes))
