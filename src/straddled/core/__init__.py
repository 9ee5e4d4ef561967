"""Kernel shapes, networks as plain arrays, seeds, options and errors. NumPy only."""
