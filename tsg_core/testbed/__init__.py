"""Tiny trained video models on which steering can be measured, with their data and a pixel labeller."""
