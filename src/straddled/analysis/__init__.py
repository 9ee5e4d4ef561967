"""What is measured on curves and networks."""
