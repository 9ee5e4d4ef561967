"""The registry, and one family of initialisers a file. Importing a family registers it."""

from . import default, identities, orthogonal, pca, rbm, sample_associated, straddle, variance

__all__ = ["default", "identities", "orthogonal", "pca", "rbm", "sample_associated", "straddle", "variance"]
