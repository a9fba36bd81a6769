"""Comparisons of methods on the tiny trained models."""
