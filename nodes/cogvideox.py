"""The nodes that load and sample CogVideoX."""

from comfy_api.latest import io

from .host.models.cogvideox import loader, sampling


class CogVideoXLoader(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGCogVideoXLoader",
            display_name="TSG CogVideoX Loader",
            category="TSG",
            description="Loads CogVideoX-2b or -5b as published. Needs the diffusers package.",
            inputs=[
                io.String.Input(
                    "checkpoint",
                    default="THUDM/CogVideoX-2b",
                    tooltip="A folder under models/, or a hub id. A copy in models/diffusers or "
                    "models/CogVideo is used before anything is downloaded.",
                ),
                io.Combo.Input(
                    "weight_dtype",
                    options=list(loader.WEIGHT_DTYPES),
                    tooltip="fp8 halves the transformer's memory, at some cost in quality.",
                ),
                io.Boolean.Input(
                    "vae_tiling",
                    default=True,
                    tooltip="Decode in overlapping tiles, as the paper does, in a quarter of the memory.",
                ),
            ],
            outputs=[
                io.Model.Output(tooltip="For TSG CogVideoX Sampling."),
                io.Clip.Output(tooltip="The checkpoint's T5, for both prompts."),
                io.Vae.Output(tooltip="For VAE Decode."),
            ],
        )

    @classmethod
    def execute(cls, checkpoint: str, weight_dtype: str, vae_tiling: bool) -> io.NodeOutput:
        return io.NodeOutput(*loader.load(checkpoint, weight_dtype, vae_tiling))


class CogVideoXEmptyLatent(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        size = {"min": 16, "max": 16384, "step": 16}
        return io.Schema(
            node_id="TSGCogVideoXEmptyLatent",
            display_name="TSG CogVideoX Empty Latent",
            category="TSG",
            description="An empty video for CogVideoX, which was trained at 720 x 480 and 49 frames.",
            inputs=[
                io.Int.Input("width", default=720, **size, tooltip="Pixels, a multiple of 16."),
                io.Int.Input("height", default=480, **size, tooltip="Pixels, a multiple of 16."),
                io.Int.Input(
                    "length",
                    default=49,
                    min=9,
                    max=16377,
                    step=8,
                    tooltip="Frames, of the form 8n + 1. Give Temporal Spec the same length, and 8 fps.",
                ),
                io.Int.Input("batch_size", default=1, min=1, max=4096, tooltip="Videos to make at once."),
            ],
            outputs=[io.Latent.Output(tooltip="For the sampler's latent_image.")],
        )

    @classmethod
    def execute(cls, width: int, height: int, length: int, batch_size: int) -> io.NodeOutput:
        return io.NodeOutput(loader.empty_latent(width, height, length, batch_size))


class CogVideoXSampling(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGCogVideoXSampling",
            display_name="TSG CogVideoX Sampling",
            category="TSG",
            description="CogVideoX's own samplers, with trailing spacing and dynamic CFG.",
            inputs=[
                io.Model.Input(
                    "model", tooltip="A CogVideoX, from TSG CogVideoX Loader or Load Diffusion Model."
                ),
                io.Combo.Input(
                    "sampler", options=list(sampling.SAMPLERS), tooltip="ddim for the 2b, dpm for the 5b."
                ),
                io.Int.Input("steps", default=50, min=1, max=1000, tooltip="Denoising steps."),
                io.Boolean.Input(
                    "dynamic_cfg",
                    default=False,
                    tooltip="On for the 5b. Each step's scale then lies between 1 and 1 + the guider's cfg.",
                ),
            ],
            outputs=[
                io.Model.Output(tooltip="For TSG Guider. It carries dynamic CFG."),
                io.Sampler.Output(tooltip="For SamplerCustomAdvanced, together with these sigmas."),
                io.Sigmas.Output(tooltip="For SamplerCustomAdvanced."),
            ],
        )

    @classmethod
    def execute(cls, model: io.Model.Type, sampler: str, steps: int, dynamic_cfg: bool) -> io.NodeOutput:
        return io.NodeOutput(*sampling.set_up(model, sampler, steps, dynamic_cfg))


NODES = [CogVideoXLoader, CogVideoXEmptyLatent, CogVideoXSampling]
