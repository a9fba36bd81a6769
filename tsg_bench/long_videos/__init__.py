"""Long videos on the tiny Wan, through the nodes of a real ComfyUI."""
