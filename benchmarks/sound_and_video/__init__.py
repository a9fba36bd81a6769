"""Tiny Wan, LTX-2 and MiniMax H3 models in a real ComfyUI: their training, and steering's score and cost."""
