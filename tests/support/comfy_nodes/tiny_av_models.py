"""Test-only nodes for the parts of LTX-2 and MiniMax H3 that no stock loader takes at a tiny size."""

import importlib.util
from pathlib import Path

import folder_paths
from support import av_models

if importlib.util.find_spec("comfy.ldm.lightricks.duration_head"):
    av_models.write_ltx(Path(folder_paths.models_dir))
if importlib.util.find_spec("comfy.ldm.minimax"):
    av_models.write_minimax(Path(folder_paths.models_dir))


class TinyAVCLIP:
    RETURN_TYPES = ("CLIP",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"type": (["ltx", "minimax"],)}}

    def load(self, type):
        return ({"ltx": av_models.ltx_clip, "minimax": av_models.minimax_clip}[type](),)


class TinyMiniMaxVAE:
    RETURN_TYPES = ("VAE",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"audio": ("BOOLEAN",)}}

    def load(self, audio):
        return (av_models.minimax_vae(audio),)


class TinyLTXVAE:
    RETURN_TYPES = ("VAE",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def load(self):
        return (av_models.ltx_vae(),)


class TextGenerateScripted:
    """A prompt enhancer with a known answer. A tiny random Gemma writes only noise."""

    RETURN_TYPES = ("STRING",)
    FUNCTION = "write"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"prompt": ("STRING",), "old": ("STRING",), "new": ("STRING",)}}

    def write(self, prompt, old, new):
        return (prompt.replace(old, new),)


NODE_CLASS_MAPPINGS = {
    node.__name__: node for node in (TinyAVCLIP, TinyMiniMaxVAE, TinyLTXVAE, TextGenerateScripted)
}
