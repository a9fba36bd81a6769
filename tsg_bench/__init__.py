"""The laboratory: benchmarks, baselines and training recipes. The nodes import nothing from it."""
