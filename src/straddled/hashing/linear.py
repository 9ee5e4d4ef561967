"""Linear encoders of TF-IDF, whose outputs are rotated so that their signs lose least."""

import math

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import eigsh
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..nn.activations import Activation
from ..nn.network import Layer, Network
from .cosine import most_similar

# Chosen on a held-out part of the 20 Newsgroups' training posts.
NEIGHBOURS = 20
DIMENSIONS = 128
WALK_STEPS = 4
RIDGE = 1.0

ROTATIONS = 50


def by_neighbours(rows: csr_array, bits: int, rng: np.random.Generator) -> Network:
    """Learns to tell from a document's words where short walks from it end, in the graph of nearest neighbours.

    Two documents on one subject share few words, but their neighbours' neighbours are much the same.
    """
    places = _diffusion_map(_graph(rows), rng)
    ridge = Ridge(RIDGE, fit_intercept=False, solver="sparse_cg", tol=0.01)
    ridge.fit(rows, places - places.mean(axis=0))
    return _quantised(rows, np.atleast_2d(ridge.coef_).T, bits, rng)


def by_lsa(rows: csr_array, bits: int, rng: np.random.Generator) -> Network:
    """Without the first axis, which is only what all documents share, unless there are no others to spare."""
    count = min(bits + 1, *rows.shape)
    _, _, axes = randomized_svd(rows, count, random_state=int(rng.integers(2**31)))
    return _quantised(rows, axes[-bits:].T, bits, rng)


def _graph(rows: csr_array) -> csr_array:
    """A link from each document to each of its nearest by cosine, and back."""
    count = rows.shape[0]
    neighbours = min(NEIGHBOURS, math.ceil(count / 8))
    cosines, nearest = most_similar(rows, rows, neighbours, skip_own=True)
    sources = np.repeat(np.arange(count), neighbours)
    weights = np.where(cosines > 0, 1.0, 0.0)  # documents with no word in common are no neighbours
    links = csr_array((weights.ravel(), (sources, nearest.ravel())), shape=(count, count))
    return links + links.T


def _diffusion_map(links: csr_array, rng: np.random.Generator) -> np.ndarray:
    """Coifman and Lafon's, with rows of length 1."""
    is_alone = links.sum(axis=1) == 0
    links = links + diags_array(np.where(is_alone, 1.0, 0.0))  # a document like no other stays put
    roots = np.sqrt(links.sum(axis=1))
    walk = diags_array(1 / roots) @ links @ diags_array(1 / roots)
    if len(roots) > 4 * DIMENSIONS:
        speeds, modes = eigsh(walk, DIMENSIONS + 1, which="LA", tol=1e-3, v0=rng.standard_normal(len(roots)))
    else:
        speeds, modes = np.linalg.eigh(walk.toarray())
        speeds = speeds[-DIMENSIONS - 1 :]
        modes = modes[:, -DIMENSIONS - 1 :]
    modes -= np.outer(roots, roots @ modes) / (roots @ roots)  # where every long walk ends says nothing
    return normalize(modes * np.maximum(speeds, 0.1) ** WALK_STEPS).astype(np.float32)


def _quantised(rows: csr_array, kernel: np.ndarray, bits: int, rng: np.random.Generator) -> Network:
    """Iterative quantisation (Gong and Lazebnik 2011), for any number of bits."""
    points = rows @ kernel
    mean = points.mean(axis=0)
    points = normalize(points - mean)
    rotation = rng.standard_normal((points.shape[1], bits), np.float32)
    for _ in range(ROTATIONS):
        left, _, right = np.linalg.svd(points.T @ np.sign(points @ rotation), full_matrices=False)
        rotation = left @ right
    return Network((Layer.of(kernel @ rotation, -mean @ rotation, Activation("linear")),))
