"""Writes a spec from a prompt. A language model fills in a storyboard, and code turns that into logic."""
