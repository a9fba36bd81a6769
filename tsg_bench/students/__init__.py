"""Tiny distilled Wan, LTX-2 and MiniMax H3 models in a real ComfyUI. Start it before importing these."""
