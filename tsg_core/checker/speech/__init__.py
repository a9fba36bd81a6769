"""Checks that each beat's spoken words are heard in its span."""
