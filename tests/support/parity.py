"""Runs ComfyUI's nodes in this process, for comparison with a diffusers pipeline."""

from dataclasses import dataclass

PROMPT = "A dog runs on the grass, and then a chinchilla sits beside the dog."
SPEC = "dog throughout\nchinchilla appears between 0.4 and 0.8"


def t5_tokenizer(checkout):
    return checkout / "comfy" / "text_encoders" / "t5_tokenizer"


def relative_error(ours, theirs):
    return float((ours - theirs).norm() / theirs.norm())


def encoded(comfy, clip, prompt, length, fps):
    """The positive and the empty negative conditioning."""
    spec = comfy.one("TSGTemporalSpec", text=SPEC, length=length, fps=fps)
    positive = comfy.one("TSGTextEncode", clip=clip, prompt=prompt, spec=spec)
    return positive, comfy.one("CLIPTextEncode", clip=clip, text="")


@dataclass(frozen=True)
class Sampled:
    result: dict  # the LATENT
    estimates: list  # the denoised estimate that the sampler got at each step


def comfy_sample(
    comfy, model, positive, negative, cfg, sampler, sigmas, latent, seed, add_noise=True, **settings
):
    settings = {"rho": 1.0, "eta": 1.0, "n_tsg": -1} | settings
    guider = comfy.one("TSGGuider", model=model, positive=positive, negative=negative, cfg=cfg, **settings)
    estimates, predict = [], guider.outer_predict_noise

    def recording(*args, **keywords):
        estimates.append(predict(*args, **keywords))
        return estimates[-1]

    guider.outer_predict_noise = recording
    noise = comfy.one("RandomNoise", noise_seed=seed) if add_noise else comfy.one("DisableNoise")
    inputs = {"noise": noise, "guider": guider, "sampler": sampler, "sigmas": sigmas, "latent_image": latent}
    try:
        return Sampled(comfy.one("SamplerCustomAdvanced", **inputs), estimates)
    finally:
        del guider.outer_predict_noise  # ComfyUI takes a model held by a cycle for a leak
