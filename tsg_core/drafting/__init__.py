"""Writes a spec from a prompt. The grammar reads what it can, and a language model writes the rest."""
