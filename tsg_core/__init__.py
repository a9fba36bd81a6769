"""Temporal Specification Guidance."""
