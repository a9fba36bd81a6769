"""Keeps a take whole on its way through a graph, and into a file."""
