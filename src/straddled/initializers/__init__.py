"""The registry, and one family of initialisers a file. Importing a family registers it."""

from . import identities, orthogonal, pca, rbm, sample_associated, straddle, variance

__all__ = ["identities", "orthogonal", "pca", "rbm", "sample_associated", "straddle", "variance"]
