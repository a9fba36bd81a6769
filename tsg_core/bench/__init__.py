"""Benchmarks: the cases, the runner that makes and judges their clips, and the reports."""
