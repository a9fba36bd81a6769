"""Runs a part of the user's graph again inside one job, through ComfyUI's node expansion."""
