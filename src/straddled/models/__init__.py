"""What is saved and served. This package and `core` are copied into every model: import nothing else."""
