"""Shipped Wan graphs at a size that runs in a test, and the same steps as in-process calls."""

import copy
from dataclasses import dataclass

import torch

SPEC = "dog throughout\ncat appears between 0.75s and 1.25s"
PROMPT = "a dog sits on the lawn, and then a cat walks in"
LENGTH = 33
SETTINGS = {"rho": 1.0, "eta": 1.0, "n_tsg": -1}
_TINY = {"5B": "5b", "i2v_high": "i2v_22", "i2v_low": "i2v_22_low", "t2v_low": "t2v_low", "t2v": "t2v"}


def passing_all(graph):
    """A copy in which TSG Retake and TSG Takes pass whatever a random model draws."""
    graph = copy.deepcopy(graph)
    for inputs in (
        node["inputs"] for node in graph.values() if node["class_type"] in ("TSGRetake", "TSGTakes")
    ):
        graph[inputs["labeller"][0]].update(class_type="UndecidedVLM", inputs={})
        inputs["unclear"] = "optimistic"
        inputs.pop("speech_model", None)
    return graph


def shrink(graph):
    """The graph with tiny models for the official files, at 32x32. Its spec, length and steps stay."""
    graph = passing_all(graph)
    for node in graph.values():
        inputs = node["inputs"]
        if "width" in inputs:
            inputs.update(width=32, height=32)
        match node["class_type"]:
            case "UNETLoader":
                kind = next(tiny for part, tiny in _TINY.items() if part in inputs["unet_name"])
                inputs["unet_name"] = f"tiny_{kind}.safetensors"
            case "LoraLoaderModelOnly":
                inputs["lora_name"] = "tiny_lora.safetensors"
            case "CLIPLoader":
                node.update(class_type="TinyCLIP", inputs={"type": inputs["type"]})
            case "VAELoader" if "2.2" in inputs["vae_name"]:
                node.update(class_type="TinyVAE22", inputs={})
            case "VAELoader":
                inputs["vae_name"] = "tiny_vae.safetensors"
            case "LoadImage":
                node.update(class_type="EmptyImage", inputs={"width": 32, "height": 32, "batch_size": 1})
                node["inputs"]["color"] = 0x3080C0
    return graph


@dataclass(frozen=True)
class Pass:
    sigma: float
    clips: int
    steered: bool


class Rig:
    """The nodes of a Wan graph, called in-process with defaults for whatever a test does not care about."""

    def __init__(self, comfy):
        self.comfy = comfy
        self.clip = comfy.one("TinyCLIP", type="wan")
        self.positive = self.encode()
        self.negative = self.plain("blurry")
        self.latent = self.empty()

    def model(self, kind="t2v", weight_dtype="default"):
        return self.comfy.one("UNETLoader", unet_name=f"tiny_{kind}.safetensors", weight_dtype=weight_dtype)

    def patch(self, model=None, **settings):
        return self.comfy.one("TSGModelPatch", model=model or self.model(), **SETTINGS | settings)

    def encode(self, prompt=PROMPT, text=SPEC, length=LENGTH, clip=None):
        spec = self.comfy.one("TSGTemporalSpec", text=text, length=length, fps=16.0)
        return self.comfy.one("TSGTextEncode", clip=clip or self.clip, prompt=prompt, spec=spec)

    def plain(self, text=PROMPT):
        return self.comfy.one("CLIPTextEncode", clip=self.clip, text=text)

    def empty(self, length=LENGTH, size=32, batch=1):
        sizes = {"width": size, "height": size, "length": length, "batch_size": batch}
        return self.comfy.one("EmptyHunyuanLatentVideo", **sizes)

    def _inputs(self, inputs):
        graph = {"positive": self.positive, "negative": self.negative, "latent_image": self.latent}
        return graph | {"steps": 4, "cfg": 5.0, "sampler_name": "euler", "scheduler": "simple"} | inputs

    def sample(self, model, **inputs):
        """KSampler's latent tensor."""
        inputs = {"seed": 1, "denoise": 1.0} | self._inputs(inputs)
        return self.comfy.one("KSampler", model=model, **inputs)["samples"]

    def two_experts(self, high, low, split, **inputs):
        inputs = {"noise_seed": 1} | self._inputs(inputs)
        first = {"add_noise": "enable", "return_with_leftover_noise": "enable"}
        first |= {"start_at_step": 0, "end_at_step": split}
        second = {"add_noise": "disable", "return_with_leftover_noise": "disable"}
        second |= {"start_at_step": split, "end_at_step": 10000}
        inputs["latent_image"] = self.comfy.one("KSamplerAdvanced", model=high, **first, **inputs)
        return self.comfy.one("KSamplerAdvanced", model=low, **second, **inputs)["samples"]

    def sigmas(self, model, steps=4, scheduler="simple"):
        return self.comfy.one("BasicScheduler", model=model, scheduler=scheduler, steps=steps, denoise=1.0)

    def sample_custom(self, guider, sigmas, latent=None, noise=True):
        one = self.comfy.one
        return one(
            "SamplerCustomAdvanced",
            noise=one("RandomNoise", noise_seed=1) if noise else one("DisableNoise"),
            guider=guider,
            sampler=one("KSamplerSelect", sampler_name="euler"),
            sigmas=sigmas,
            latent_image=latent or self.latent,
        )["samples"]

    def record(self, samples):
        return self.comfy.module("nodes.host.sampling.runs").find(samples)

    def watch(self, model, passes=None):
        """A clone of the model, and a list that gains each forward pass that is really computed."""
        passes = [] if passes is None else passes

        def note(executor, x, timestep, context, clip_fea, concat, options, **keywords):
            steered = "_tsg_forward" in vars(executor.class_obj.blocks[-1].cross_attn)
            passes.append(Pass(float(options["sigmas"][0]), len(x), steered))
            return executor(x, timestep, context, clip_fea, concat, options, **keywords)

        model = model.clone()
        model.add_wrapper_with_key("diffusion_model", "watch", note)
        return model, passes


def close(actual, expected, tolerance=2e-4):
    return bool(torch.linalg.norm(actual - expected) <= tolerance * torch.linalg.norm(expected))


def differs(actual, expected):
    """By far more than rounding."""
    return bool(actual.isfinite().all()) and not close(actual, expected, 1e-3)
