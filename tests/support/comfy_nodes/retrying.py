"""Test-only nodes for TSG Retry: lists, a model that logs its passes, and a VLM that sees the testbed."""

import json
import logging

import comfy.model_management
import numpy as np
import torch


class ListOf:
    RETURN_TYPES = ("INT", "STRING")
    OUTPUT_IS_LIST = (True, True)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"items": ("STRING", {})}}

    def run(self, items):
        return json.loads(items), json.loads(items)


class LoggedPasses:
    RETURN_TYPES = ("MODEL",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"model": ("MODEL",)}}

    def run(self, model):
        def log(executor, *args, **keywords):
            logging.info("A step")
            return executor(*args, **keywords)

        model = model.clone()
        model.add_wrapper_with_key("predict_noise", "logged", log)
        return (model,)


class ColourVLM:
    """It answers by the pixel rule. Like a real model on a small card, it pushes the others off."""

    RETURN_TYPES = ("TSG_VLM",)
    FUNCTION = "run"
    name = identity = "colours"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"identity": ("STRING", {})}}

    def run(self, identity):
        self.identity = identity
        return (self,)

    def generate(self, prompt, frames=(), *, history=(), max_new_tokens=256):
        raise NotImplementedError

    def answer_probabilities(self, frames, questions, answers=("yes", "no")):
        from tsg_core.testbed.pixels import label_frames

        for loaded in list(comfy.model_management.current_loaded_models):
            loaded.model.detach()
        logging.info("A question")
        shown = [colour for colour, (seen,) in label_frames(np.asarray(frames[0])[None]).items() if seen]
        return [[0.9, 0.1] if any(colour in text for colour in shown) else [0.1, 0.9] for text in questions]


class SeededSound:
    """Three seconds of a level that tells the seed: a tenth for each retry."""

    RETURN_TYPES = ("AUDIO",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"seed": ("INT", {})}, "optional": {"samples": ("LATENT",)}}

    def run(self, seed, samples=None):
        from tsg_core.checker.retry import SEED_STEP

        return ({"waveform": torch.full((1, 2, 48_000), seed // SEED_STEP / 10), "sample_rate": 16_000},)


class LevelOfSound:
    RETURN_TYPES = ("INT",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"audio": ("AUDIO",)}}

    def run(self, audio):
        return (round(10 * float(audio["waveform"].mean())),)


class LevelListener:
    """It hears "Hello" in a SeededSound from the third attempt on."""

    RETURN_TYPES = ("TSG_SPEECH_MODEL",)
    FUNCTION = "run"
    name = "levels"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def run(self):
        return (self,)

    def words(self, samples, language=""):
        return [(" Hello", 1.0, 1.5)] if samples.mean() > 0.15 else []


NODE_CLASS_MAPPINGS = {
    node.__name__: node
    for node in (ListOf, LoggedPasses, ColourVLM, SeededSound, LevelOfSound, LevelListener)
}
