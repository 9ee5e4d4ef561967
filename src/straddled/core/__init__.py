"""Errors, options, seeds and the machine's limits: what every other package builds on."""
