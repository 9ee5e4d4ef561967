"""One epoch loop over three engines."""
