"""CogVideoX in ComfyUI. Only the loader and the sampler import diffusers, and only when they run."""

PIXELS_PER_LATENT = 8
