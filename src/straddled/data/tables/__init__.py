"""Users' files, read a block at a time into named columns."""
