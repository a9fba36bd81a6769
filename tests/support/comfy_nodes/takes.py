"""Test-only nodes for whole takes: the trained tiny models, a VLM with no opinion, and a lossless saver."""

import importlib
import uuid
from pathlib import Path
from types import SimpleNamespace

import folder_paths
from safetensors.torch import save_file

import nodes
from tsg_bench.students.nodes import node_classes


class UndecidedVLM:
    RETURN_TYPES = ("TSG_VLM",)
    FUNCTION = "run"
    name = identity = "undecided"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {}}

    def run(self):
        return (self,)

    def generate(self, prompt, frames=(), *, history=(), max_new_tokens=256):
        raise NotImplementedError

    def answer_probabilities(self, frames, questions, answers=("yes", "no")):
        return [[0.5, 0.5] for _ in questions]


class SaveTake:
    RETURN_TYPES = ()
    FUNCTION = "run"
    OUTPUT_NODE = True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"images": ("IMAGE",)}, "optional": {"audio": ("AUDIO",)}}

    @classmethod
    def IS_CHANGED(cls, **_):
        return uuid.uuid4().hex

    def run(self, images, audio=None):
        path = Path(folder_paths.get_temp_directory(), f"{uuid.uuid4().hex}.safetensors")
        path.parent.mkdir(exist_ok=True)
        tensors = {"images": images} | ({"audio": audio["waveform"]} if audio else {})
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path)
        return {"ui": {"path": [str(path)], "rate": [audio and audio["sample_rate"]]}}


def _module(name):
    pack = nodes.NODE_CLASS_MAPPINGS["TSGDemoLoader"].__module__.removesuffix(".nodes.demo")
    return importlib.import_module(f"{pack}.{name}")


NODE_CLASS_MAPPINGS = {"UndecidedVLM": UndecidedVLM, "SaveTake": SaveTake} | node_classes(
    SimpleNamespace(module=_module)
)
