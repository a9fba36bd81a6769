"""Text to a spec and back: the grammar, its advice, the read-back, and all that we know of English."""
