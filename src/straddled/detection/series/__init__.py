"""The model of a log in time: each row judged with its past, and flagged rows merged into events."""
