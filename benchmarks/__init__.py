"""Benchmarks that need ComfyUI's own classes, which `tsg bench` never imports."""
