"""Benchmarks of vision-language models: labels, questions and drafted specs."""
