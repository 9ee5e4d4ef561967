"""Initialisers side by side, on the same splits and batches."""
