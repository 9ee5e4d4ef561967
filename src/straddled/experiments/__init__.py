"""Comparisons and studies: many runs, spread over workers."""
