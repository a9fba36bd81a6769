"""LTX-2 and MiniMax H3 graphs, as in-process calls."""

import re

import torch
from support import av_models
from support.comfy_graphs import passing_all

PROMPT = "a dog runs, and a door slams"
SPEC = "dog until 0.9s\ndoor from 1s to 2s"
SIGMAS = (1.0, 0.98, 0.7, 0.0)
_LTX_FILE = {"ckpt_name": "tiny_ltx.safetensors"}


class AVRig:
    """Subclasses give the family's `model`, `clip`, `TIMING` and `inputs`."""

    def __init__(self, comfy):
        self.comfy, self.one = comfy, comfy.one

    def spec(self, text=SPEC, **timing):
        return self.one("TSGTemporalSpec", text=text, **self.TIMING | timing)

    def patch(self, model=None, rule=None, **settings):
        chosen = self.comfy.module("tsg_core.steering.settings").Settings(**settings)
        return self.comfy.module("nodes.host.sampling.patch").with_tsg(
            model or self.model, chosen, None, rule
        )

    def sample(self, model, inputs=None, cfg=1.0, sigmas=SIGMAS, guider="CFGGuider", seed=1):
        """The sampled video and sound. `cfg` is a number, or the guider's own inputs."""
        positive, negative, latent = inputs or self.inputs()
        arguments = {"positive": positive, "negative": negative}
        arguments |= cfg if isinstance(cfg, dict) else {"cfg": cfg}
        if guider == "BasicGuider":
            arguments = {"conditioning": positive}
        return self.one(
            "SamplerCustomAdvanced",
            noise=self.one("RandomNoise", noise_seed=seed),
            guider=self.one(guider, model=model, **arguments),
            sampler=self.one("KSamplerSelect", sampler_name="euler"),
            sigmas=torch.tensor(sigmas),
            latent_image=latent,
        )["samples"].unbind()

    def record(self, video):
        return self.comfy.module("nodes.host.sampling.runs").find(video)


def _picture(frames, size):
    return torch.rand(frames, size, size, 3, generator=torch.Generator().manual_seed(0))


class LTXRig(AVRig):
    TIMING = {"length": 49, "fps": 24.0, "model": "ltx"}  # noqa: RUF012

    def __init__(self, comfy):
        super().__init__(comfy)
        self.model, self.clip, self.vae = av_models.ltx(), av_models.ltx_clip(), av_models.ltx_vae()
        self._encoded = {}

    def prompts(self, spec, version):
        clip, key = av_models.ltx_clip(version), (spec.spec.text, spec.length, spec.fps, spec.model, version)
        if key not in self._encoded:  # The encoder runs on all 1,024 tokens.
            positive = self.one("TSGTextEncode", clip=clip, prompt=PROMPT, spec=spec)
            self._encoded[key] = positive, self.one("CLIPTextEncode", clip=clip, text="blurry")
        return self._encoded[key]

    def inputs(self, kind="text", spec=None, frame_rate=24.0, length=49, batch=1, version="2.3"):
        one = self.one
        positive, negative = self.prompts(spec or self.spec(), version)
        positive, negative = self.comfy.call(
            "LTXVConditioning", positive=positive, negative=negative, frame_rate=frame_rate
        )
        video = one("EmptyLTXVLatentVideo", width=64, height=64, length=length, batch_size=batch)
        if kind == "image":
            video = one(
                "LTXVImgToVideoInplace", vae=self.vae, image=_picture(1, 64), latent=video, strength=0.7
            )
        guides = {
            "guides": [(1, 0, None), (1, -1, None)],
            "downscaled guide": [(9, 0, {"reference_downscale_factor": 2})],
        }
        for frames, index, parameters in guides.get(kind, ()):
            given = {"positive": positive, "negative": negative, "vae": self.vae, "latent": video}
            given |= {"image": _picture(frames, 64), "frame_idx": index, "iclora_parameters": parameters}
            positive, negative, video = self.comfy.call("LTXVAddGuide", strength=0.7, **given)
        if kind == "reference sound":
            reference = {"ref_audio": {"tokens": torch.ones(1, 5, 128)}}
            positive, negative = ([[text, extras | reference]] for ((text, extras),) in (positive, negative))
        if kind == "silent":
            return positive, negative, video
        return positive, negative, self.joined(video, torch.zeros(batch, 8, 52, 16))

    def joined(self, video, sound):
        return self.one("LTXVConcatAVLatent", video_latent=video, audio_latent={"samples": sound})


class MiniMaxRig(AVRig):
    TIMING = {"length": 56, "fps": 24.0, "model": "minimax-h3"}  # noqa: RUF012

    def __init__(self, comfy):
        super().__init__(comfy)
        self.model, self.clip = av_models.minimax(), av_models.minimax_clip()

    def encode(self, clip, prompt, kind="text", length=56):
        """The positive conditioning and the latent."""
        common = {"clip": clip, "vae": av_models.minimax_vae(), "prompt": prompt}
        common |= {"width": 64, "height": 32, "length": length}
        image = _picture(5, 32)
        if kind == "references":
            sound = {"waveform": torch.zeros(1, 2, 3200), "sample_rate": 32000}
            references = {"ref_images": {"ref_image_0": image}, "ref_videos": {"ref_video_0": image}}
            references |= {
                "ref_audios": {"ref_audio_0": sound},
                "audio_vae": av_models.minimax_vae(audio=True),
            }
            return self.comfy.call("MiniMaxH3ReferenceToVideo", **common, **references)
        frames = {"first_frame": image, "last_frame": image} if kind == "keyframes" else {}
        return self.comfy.call("MiniMaxH3ImageToVideo", **common, **frames)

    def inputs(self, kind="text", spec=None, length=56):
        attached = self.one("TSGAttachSpec", clip=self.clip, spec=spec or self.spec())
        positive, latent = self.encode(attached, PROMPT, kind, length)
        return positive, self.one("CLIPTextEncode", clip=self.clip, text="blurry"), latent


def shrink(graph):
    """An LTX or H3 graph with tiny models for the official files, at a small size. Its timing stays."""
    graph = passing_all(graph)
    for node in graph.values():
        inputs = node["inputs"]
        if "width" in inputs:
            size = 64 if node["class_type"] == "EmptyLTXVLatentVideo" else 32
            inputs.update(width=size, height=size)
        if "ckpt_name" in inputs:
            inputs.update(_LTX_FILE)
        match node["class_type"]:
            case "UNETLoader" if "ltx" in inputs["unet_name"]:
                node.update(class_type="CheckpointLoaderSimple", inputs=dict(_LTX_FILE))
            case "UNETLoader":
                inputs["unet_name"] = "tiny_minimax.safetensors"
            case "LatentUpscaleModelLoader":
                inputs["model_name"] = "tiny_ltx_upscaler.safetensors"
            case "LoraLoaderModelOnly" | "LoraLoader":
                inputs["lora_name"] = "tiny_ltx_lora.safetensors"
            case "LTXAVTextEncoderLoader" | "CLIPLoader":
                kind = "minimax" if inputs.get("type") == "minimax" else "ltx"
                node.update(class_type="TinyAVCLIP", inputs={"type": kind})
            case "VAELoader" if re.match("ltx.*audio", inputs["vae_name"]):
                node.update(class_type="LTXVAudioVAELoader", inputs=dict(_LTX_FILE))
            case "VAELoader" if "ltx" in inputs["vae_name"]:
                node.update(class_type="TinyLTXVAE", inputs={})
            case "VAELoader":
                node.update(class_type="TinyMiniMaxVAE", inputs={"audio": "audio" in inputs["vae_name"]})
            case "LoadImage":
                node.update(
                    class_type="EmptyImage", inputs={"width": 64, "height": 64, "batch_size": 1, "color": 0}
                )
    return graph
