"""Autoencoders as their users write them, and what each initializer does for them."""
