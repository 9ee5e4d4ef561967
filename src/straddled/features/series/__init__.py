"""A log in time: its clock, the order of its rows, its rhythms and its windows."""
