"""A node that holds a job until the test lets it go on."""

import time
from pathlib import Path

import folder_paths


class GatedText:
    """The newest front end drops the outputs of a job that ends before it has noted the job's id."""

    RETURN_TYPES = ("STRING",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"text": ("STRING", {})}}

    @classmethod
    def IS_CHANGED(cls, text):
        return float("nan")

    def run(self, text):
        gate = Path(folder_paths.get_input_directory()) / "gate"
        deadline = time.monotonic() + 300
        while not gate.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        gate.unlink()
        return (text,)


class GatedSeed:
    """Passes a seed on, and holds the job at one value of it."""

    RETURN_TYPES = ("INT",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"seed": ("INT", {"forceInput": True}), "held": ("INT", {})}}

    @classmethod
    def IS_CHANGED(cls, **_):
        return float("nan")

    def run(self, seed, held):
        return GatedText().run(seed) if seed == held else (seed,)


NODE_CLASS_MAPPINGS = {"GatedText": GatedText, "GatedSeed": GatedSeed}
