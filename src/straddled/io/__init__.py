"""Users' files as DataFrames, and writing that never leaves a file half made."""
