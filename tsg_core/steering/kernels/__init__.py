"""The fast attention paths, and their self-check."""
