"""Principal components at a bounded cost."""

import numpy as np

EXACT_UP_TO = 400  # above this many rows and columns a randomised decomposition is the faster
OVERSAMPLING = 16
POWER_STEPS = 3


def principal_axes(centred: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` orthonormal directions (as columns) and the standard deviation along each, largest first.

    Directions in which the rows do not vary are left out. Large inputs are first projected on a
    random subspace refined by power steps (Halko, Martinsson and Tropp 2011).
    """
    rows, columns = centred.shape
    basis = None
    if min(rows, columns) > max(EXACT_UP_TO, 4 * count):
        basis = rng.standard_normal((columns, count + count // 2 + OVERSAMPLING), dtype=np.float32)
        for _ in range(POWER_STEPS):
            basis, _ = np.linalg.qr(centred.T @ (centred @ basis))
        centred = centred @ basis
    # Double precision, because the Gram matrix squares the spread of the singular values.
    precise = centred.astype(float)
    wide = rows < precise.shape[1]
    gram = precise @ precise.T if wide else precise.T @ precise
    squares, vectors = np.linalg.eigh(gram)  # smallest first
    varying = np.flatnonzero(squares > 1e-12 * squares[-1])
    kept = varying[::-1][:count]
    lengths = np.sqrt(squares[kept])
    axes = vectors[:, kept]
    if wide:
        axes = precise.T @ axes / lengths
    if basis is not None:
        axes = basis @ axes
    deviations = lengths / rows**0.5
    return axes.astype(np.float32), deviations.astype(np.float32)
