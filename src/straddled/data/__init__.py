"""Data sets, named or the user's own, and their splits."""
