"""Networks as plain arrays, with their activations, losses and kernel shapes. NumPy only."""
