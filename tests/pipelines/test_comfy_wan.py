"""ComfyUI's Wan and diffusers' Wan, on the same weights, give the scheduler the same prediction."""

import json

import diffusers
import pytest
import torch
from safetensors.torch import save_file
from support.checkpoints import TEXT_WIDTH, save_checkpoint
from support.parity import PROMPT, SPEC, comfy_sample, encoded, relative_error, t5_tokenizer

from tsg_core.pipelines.attach import add_tsg
from tsg_core.steering.settings import Settings

pytestmark = pytest.mark.comfyui
SEED = 5
LENGTH = 17


@pytest.fixture(scope="module", params=["wan2.1-1.3b", "wan2.2-5b", "wan2.2-a14b"])
def hosts(request, comfy, tmp_path_factory):
    """The pipeline, and its first transformer through ComfyUI's stock loader."""
    folder = tmp_path_factory.mktemp("wan")
    save_checkpoint(request.param, folder, t5_tokenizer(comfy.checkout))
    pipe = diffusers.WanPipeline.from_pretrained(folder)
    rename = comfy.module("nodes.host.models.demo")._renamed
    weights = {rename(name): tensor.clone() for name, tensor in pipe.transformer.state_dict().items()}
    path = comfy.base / "models" / "diffusion_models" / f"{request.param}.safetensors"
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(
        weights, path, {"config": json.dumps({"transformer": {"num_heads": 2, "text_dim": TEXT_WIDTH}})}
    )
    return pipe, comfy.one("UNETLoader", unet_name=path.name, weight_dtype="default")


@pytest.mark.parametrize(
    ("cfg", "settings"), [(5.0, {}), (1.0, {}), (5.0, {"mode": "direct"}), (5.0, {"layers": "1-"})], ids=str
)
def test_one_steps_fused_prediction_agrees(comfy, hosts, monkeypatch, cfg, settings):
    pipe, model = hosts
    # Each host binds the concepts with its own tokenizer; the embeddings are ComfyUI's in both.
    positive, negative = encoded(comfy, comfy.one("TinyCLIP", type="wan"), PROMPT, LENGTH, 16.0)
    noise = torch.randn(
        1, pipe.transformer.config.in_channels, 5, 4, 4, generator=torch.Generator().manual_seed(SEED)
    )
    predictions = []
    monkeypatch.setattr(pipe.scheduler, "step", lambda v, t, x, **_: predictions.append((v, t)) or (x,))
    size = 4 * pipe.vae_scale_factor_spatial
    arguments = {"prompt_embeds": positive[0][0], "negative_prompt_embeds": negative[0][0], "latents": noise}
    with add_tsg(pipe, SPEC, Settings(**settings), prompt=PROMPT):
        pipe(
            **arguments,
            width=size,
            height=size,
            num_inference_steps=1,
            guidance_scale=cfg,
            output_type="latent",
        )
    ((theirs, timestep),) = predictions

    def ours(**changes):
        sigma = float(timestep) / 1000
        # ComfyUI starts from sigma * noise + (1 - sigma) * latent; this latent makes that the noise.
        latent = {"samples": model.model.process_latent_out(noise)}
        euler, sigmas = comfy.one("KSamplerSelect", sampler_name="euler"), torch.tensor([sigma, 0.0])
        sampled = comfy_sample(
            comfy, model, positive, negative, cfg, euler, sigmas, latent, SEED, **settings | changes
        )
        return (noise - sampled.estimates[0]) / sigma

    assert relative_error(ours(), theirs) < 1e-3
    assert relative_error(ours(rho=0.0), theirs) > 1e-2
