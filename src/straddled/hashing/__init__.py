"""Semantic hashing: texts as short binary codes, which are near each other when the texts are alike."""
