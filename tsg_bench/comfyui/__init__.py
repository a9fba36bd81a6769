"""Starts a ComfyUI checkout inside this process, for the benchmarks and the tests."""
