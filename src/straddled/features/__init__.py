"""From a table's columns to the numbers that a network takes, and back."""
