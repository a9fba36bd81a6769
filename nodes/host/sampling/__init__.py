"""Hooks ComfyUI's sampler to the guided step, and refuses graphs that it would steer wrongly."""
