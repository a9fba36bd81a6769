"""Test-only nodes for the tiny models that no stock loader takes. Loading this also writes the others."""

from pathlib import Path

import folder_paths
from support import comfy_models

comfy_models.write_all(Path(folder_paths.models_dir))


class TinyCLIP:
    RETURN_TYPES = ("CLIP",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"type": ("STRING", {"default": "wan"})}}

    def load(self, type):
        return (comfy_models.text_encoder(type),)


class TinyVAE22:
    RETURN_TYPES = ("VAE",)
    FUNCTION = "load"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def load(self):
        return (comfy_models.vae_22(),)


NODE_CLASS_MAPPINGS = {"TinyCLIP": TinyCLIP, "TinyVAE22": TinyVAE22}
