"""Named data sets, users' tables and splits."""
