"""CogVideoX in a real ComfyUI, against diffusers' pipeline on the same tiny checkpoints."""

import json
import shutil
import weakref
from dataclasses import replace

import av
import pytest
import torch
from support.checkpoints import save_checkpoint
from support.comfy_server import JobFailed, inputs_of, workflow
from support.parity import PROMPT, SPEC, comfy_sample, encoded, relative_error, t5_tokenizer

from tsg_core.pipelines.attach import add_tsg
from tsg_core.pipelines.generation import Generator
from tsg_core.pipelines.presets import PRESETS
from tsg_core.steering.settings import Settings

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]
SEED = 5
LENGTH = 17


@pytest.fixture(scope="module")
def published(comfy):
    """The folder that holds CogVideoX-2b and CogVideoX-5b."""
    home = comfy.base / "models" / "diffusers"
    for size in ("2b", "5b"):
        save_checkpoint(f"cogvideox-{size}", home / f"CogVideoX-{size}", t5_tokenizer(comfy.checkout))
    return home


def load(comfy, checkpoint, weight_dtype="default", vae_tiling=True):
    return comfy.call(
        "TSGCogVideoXLoader", checkpoint=checkpoint, weight_dtype=weight_dtype, vae_tiling=vae_tiling
    )


class Pair:
    """One checkpoint in both hosts."""

    def __init__(self, comfy, home, size):
        self.comfy = comfy
        self.preset = replace(
            PRESETS[f"cogvideox-{size}"], checkpoint=str(home / f"CogVideoX-{size}"), dtype="float32"
        )
        self.pipe = Generator.load(self.preset, "cpu").pipe
        self.model, self.clip, self.vae = load(comfy, f"THUDM/CogVideoX-{size}")

    def setup(self, steps=4, model=None):
        sampler = "dpm" if "DPM" in self.preset.scheduler else "ddim"
        settings = {"sampler": sampler, "steps": steps, "dynamic_cfg": self.preset.dynamic_cfg}
        return self.comfy.call("TSGCogVideoXSampling", model=model or self.model, **settings)

    def in_comfy(self, steps=4, width=32, cfg=6.0, batch=1, model=None, setup=None, prompt=PROMPT, **options):
        model, sampler, sigmas = setup or self.setup(steps, model)
        size = {"width": width, "height": 32, "length": LENGTH, "batch_size": batch}
        latent = options.pop("latent", None) or self.comfy.one("TSGCogVideoXEmptyLatent", **size)
        texts = encoded(self.comfy, self.clip, prompt, LENGTH, 8.0)
        return comfy_sample(self.comfy, model, *texts, cfg, sampler, sigmas, latent, SEED, **options)

    def in_diffusers(self, steps=4, width=32, cfg=6.0, batch=1, output_type="latent"):
        generator = torch.Generator().manual_seed(SEED)
        noise = torch.randn(batch, 16, 5, 4, width // 8, generator=generator).transpose(1, 2)
        arguments = {"width": width, "height": 32, "num_frames": LENGTH, "num_inference_steps": steps}
        arguments |= {
            "guidance_scale": cfg,
            "use_dynamic_cfg": self.preset.dynamic_cfg,
            "output_type": output_type,
        }
        output = self.pipe([PROMPT] * batch, latents=noise, generator=generator, **arguments).frames
        return (
            output.transpose(1, 2) / self.pipe.vae.config.scaling_factor
            if output_type == "latent"
            else output
        )


@pytest.fixture(scope="module")
def pairs(comfy, published):
    return {size: Pair(comfy, published, size) for size in ("2b", "5b")}


@pytest.fixture(params=["2b", "5b"])
def pair(request, pairs):
    return pairs[request.param]


@pytest.mark.parametrize(
    "case", [{}, {"steps": 7, "width": 48, "batch": 2}, {"cfg": 1.0}, {"steps": 50}], ids=str
)
def test_unsteered_the_graph_equals_the_pipeline(pair, case):
    ours, theirs = pair.in_comfy(**case, rho=0.0).result["samples"], pair.in_diffusers(**case)
    assert relative_error(ours, theirs) < 1e-5
    assert (ours - theirs).abs().max() < 1e-4


@pytest.mark.parametrize("width", [32, 400], ids=["whole", "tiled"])
def test_the_pixels_equal_the_pipelines(comfy, pairs, width):
    pair = pairs["5b"]
    pixels = comfy.one("VAEDecode", vae=pair.vae, samples=pair.in_comfy(2, width, rho=0.0).result)
    expected = pair.in_diffusers(2, width, output_type="pt")[0].movedim(1, -1)
    assert pixels.shape == (LENGTH, 32, width, 3)
    assert (pixels - expected).abs().max() < 1e-4


def test_the_vae_encodes_and_serves_the_stock_tiled_node(comfy, pairs):
    vae, pixels = pairs["2b"].vae, torch.rand(LENGTH, 32, 32, 3)
    latent = comfy.one("VAEEncode", vae=vae, pixels=pixels)
    with torch.no_grad():
        expected = pairs["2b"].pipe.vae.encode(pixels.movedim(-1, 0)[None] * 2 - 1).latent_dist.mean
    torch.testing.assert_close(latent["samples"], expected, atol=1e-4, rtol=0)
    tiled = comfy.one("VAEDecodeTiled", vae=vae, samples=latent, tile_size=256)
    torch.testing.assert_close(tiled, comfy.one("VAEDecode", vae=vae, samples=latent))


@pytest.mark.parametrize("settings", [{}, {"mode": "direct"}, {"layers": "1-", "heads": "1"}], ids=str)
def test_steered_the_two_hosts_agree(pair, settings):
    """At the first step the latent is pure noise, so the denoised estimate is minus the fused prediction."""
    predictions, step = [], pair.pipe.scheduler.step

    def spy(prediction, *args, generator=None, **keywords):
        predictions.append(prediction.transpose(1, 2))
        return step(prediction, *args, generator=generator, **keywords)

    with pytest.MonkeyPatch.context() as patch, add_tsg(pair.pipe, SPEC, Settings(**settings)):
        patch.setattr(pair.pipe.scheduler, "step", spy)
        theirs = pair.in_diffusers()
    ours, plain = pair.in_comfy(**settings), pair.in_comfy(rho=0.0)
    assert relative_error(-ours.estimates[0], predictions[0]) < 1e-3
    assert relative_error(-plain.estimates[0], predictions[0]) > 1e-2
    assert relative_error(ours.result["samples"], theirs) < 1e-4


def test_the_loader_fills_comfyuis_lazy_layers(comfy, pairs, monkeypatch):
    """With dynamic VRAM, the default on NVIDIA cards, linear layers have no weights until they are loaded."""
    from comfy import memory_management

    pair, loading = pairs["2b"], comfy.module("nodes.host.models.cogvideox.model")
    checkpoint = comfy.module("tsg_core.models.checkpoint").open_checkpoint(
        pair.preset.checkpoint, "cogvideox"
    )
    weights = loading.read_weights(checkpoint, "transformer")
    with monkeypatch.context() as patch:
        patch.setattr(loading, "read_weights", lambda *_: weights)
        patch.setattr(memory_management, "aimdo_enabled", True)
        model = loading.load_model(checkpoint, None)
    expected = pair.in_comfy(1, rho=0.0).result["samples"]
    assert relative_error(pair.in_comfy(1, model=model, rho=0.0).result["samples"], expected) < 1e-5


def test_a_dropped_model_is_freed_without_the_garbage_collector(comfy, pairs):
    model = load(comfy, "CogVideoX-2b")[0]
    pairs["2b"].in_comfy(1, model=model)
    weight = weakref.ref(model.model.diffusion_model.blocks[0].attn1.to_q)
    del model
    assert weight() is None


def test_fifteen_of_fifty_steps_are_guided(comfy, pairs):
    latent = pairs["2b"].in_comfy(50).result
    assert comfy.module("nodes.host.sampling.runs").find(latent["samples"]).steered_steps == 15


def test_split_sigmas_and_stock_euler_give_the_same_clip(comfy, pairs):
    pair = pairs["2b"]
    model, sampler, sigmas = pair.setup(10)
    whole = pair.in_comfy(10).result["samples"]
    first = pair.in_comfy(setup=(model, sampler, sigmas[:3])).result
    rest = pair.in_comfy(setup=(model, sampler, sigmas[2:]), latent=first, add_noise=False).result
    assert relative_error(rest["samples"], whole) < 1e-4
    euler = comfy.one("KSamplerSelect", sampler_name="euler")
    assert relative_error(pair.in_comfy(setup=(model, euler, sigmas)).result["samples"], whole) < 2e-3


def test_comfyui_can_offload_every_weight(comfy, pair):
    expected = pair.in_comfy().result["samples"]
    model = load(comfy, pair.preset.checkpoint.rpartition("models")[2][1:])[0]
    weighted = [module for module in model.model.modules() if list(module.parameters(recurse=False))]
    assert all(hasattr(module, "comfy_cast_weights") for module in weighted)
    assert not list(model.model.diffusion_model.buffers())
    model.patch_model(device_to=torch.device("cpu"), lowvram_model_memory=1)
    assert all(module.comfy_cast_weights for module in weighted)
    assert relative_error(pair.in_comfy(model=model).result["samples"], expected) < 1e-4


def test_fp8_weights_and_half_precision_stay_close(comfy, pairs):
    pair = pairs["5b"]
    expected = pair.in_comfy(rho=0.0).result["samples"]
    fp8 = load(comfy, "CogVideoX-5b", "fp8_e4m3fn")[0]
    assert fp8.model_size() < 0.6 * pair.model.model_size()
    for model in (fp8, comfy.one("ModelComputeDtype", model=pair.model, dtype="bf16")):
        assert 0 < relative_error(pair.in_comfy(model=model, rho=0.0).result["samples"], expected) < 0.3
        assert pair.in_comfy(model=model).result["samples"].isfinite().all()


def test_another_packs_attention_serves_the_unsteered_layers(pairs):
    pair, calls = pairs["2b"], []
    model = pair.model.clone()
    model.model_options["transformer_options"]["optimized_attention_override"] = lambda kernel, *args, **kw: (
        calls.append(1) or kernel(*args, **kw)
    )
    pair.in_comfy(1, model=model, layers="0")
    assert len(calls) == 3 + 2 + 2  # the negative pass, and both conditional ones but for layer 0


def test_easycache_leaves_the_guided_steps_alone(comfy, pairs):
    pair = pairs["2b"]
    cache = {"reuse_threshold": 3.0, "start_percent": 0.0, "end_percent": 1.0, "verbose": False}
    cached = pair.in_comfy(10, model=comfy.one("EasyCache", model=pair.model, **cache)).estimates
    expected = pair.in_comfy(10).estimates
    assert torch.equal(cached[2], expected[2])
    assert not torch.equal(cached[-1], expected[-1])


def stock_model(comfy, patch_size_t):
    """A tiny model of ComfyUI's own CogVideoX class, through its own loader."""
    from comfy import ops
    from safetensors.torch import save_file
    from support.comfy_models import random_weights

    port = pytest.importorskip("comfy.ldm.cogvideo.model", reason="this ComfyUI has no CogVideoX")
    sizes = {"num_attention_heads": 2, "num_layers": 2, "time_embed_dim": 16, "text_embed_dim": 32}
    network = port.CogVideoXTransformer3DModel(
        **sizes, patch_size_t=patch_size_t, use_rotary_positional_embeddings=True, operations=ops.manual_cast
    )
    path = comfy.base / "models" / "diffusion_models" / f"stock_cogvideox_{patch_size_t}.safetensors"
    path.parent.mkdir(exist_ok=True)
    save_file(random_weights(network), path)
    return comfy.one("UNETLoader", unet_name=path.name, weight_dtype="default")


@pytest.mark.parametrize(("patch_size_t", "frames"), [(None, 5), (2, 3)])
def test_a_stock_loaded_model_is_steered_as_the_paper_says(comfy, pairs, monkeypatch, patch_size_t, frames):
    pair, model, inputs = pairs["2b"], stock_model(comfy, patch_size_t), []
    model.model.diffusion_model.register_forward_pre_hook(lambda _, args: inputs.append(args[0].std()))
    plain, guided = (pair.in_comfy(model=model, rho=rho, layers="1").result["samples"] for rho in (0.0, 1.0))
    assert 0.8 < inputs[0] < 1.2  # ComfyUI's ordinary samplers give it about 4500
    record = comfy.module("nodes.host.sampling.runs").find(guided)
    assert (record.steered_steps, record.grid.frames) == (2, frames)
    explicit = comfy.module("tsg_bench.explicit").ExplicitSteering
    monkeypatch.setattr(comfy.module("tsg_core.steering.modes"), "Steering", explicit)
    expected = pair.in_comfy(model=model, layers="1").result["samples"]
    assert relative_error(guided, expected) < 0.01 * relative_error(plain, expected)


@pytest.mark.parametrize(
    "name",
    ["", "../CogVideoX-2b", "/etc", "C:\\models", "diffusers\\..\\..\\x", "diffusers/absent", "absent"],
)
def test_the_loader_stays_inside_the_models_folder(comfy, published, name):
    with pytest.raises(ValueError, match=r"not a hub id or a folder under models|There is no folder"):
        load(comfy, name)


@pytest.mark.parametrize(
    ("path", "changes", "message"),
    [
        ("vae/diffusion_pytorch_model.safetensors", None, "incomplete"),
        ("model_index.json", {"_class_name": "WanPipeline"}, "holds a WanPipeline"),
        ("transformer/config.json", {"patch_size_t": 2}, "CogVideoX 1.5"),
        ("transformer/config.json", {"num_layers": 4}, "transformer_blocks.3"),
        ("text_encoder/config.json", {"num_layers": 3}, "encoder.block.2"),
        ("vae/config.json", {"layers_per_block": 2}, "do not fit"),
    ],
)
def test_the_loader_names_what_is_wrong_with_a_folder(comfy, published, tmp_path, path, changes, message):
    folder = shutil.copytree(published / "CogVideoX-2b", published / tmp_path.name)
    if changes is None:
        (folder / path).unlink()
    else:
        config = json.loads((folder / path).read_text(encoding="utf-8")) | changes
        (folder / path).write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        load(comfy, f"diffusers\\{folder.name}")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 40}, "multiple of 16, not 40"),
        ({"latent": {"samples": torch.zeros(1, 16, 5, 4, 5)}}, "multiple of 16, not 40"),
        ({"latent": {"samples": torch.zeros(1, 16, 4, 4, 4)}, "rho": 0.0}, "8n . 1 frames, not 13"),
        ({"prompt": "very " * 226 + PROMPT}, "CogVideoX reads 226"),
    ],
)
def test_what_the_model_cannot_make_is_refused_before_sampling(pairs, changes, message):
    def never(*_):
        pytest.fail("the model ran")

    network = pairs["2b"].model.model.diffusion_model
    with network.register_forward_pre_hook(never), pytest.raises(ValueError, match=message):
        pairs["2b"].in_comfy(**changes)


def test_a_hub_id_with_no_local_copy_is_downloaded(comfy, published, monkeypatch):
    import huggingface_hub

    folder, asked = published / "CogVideoX-5b", []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: folder / name)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name) or folder)
    assert load(comfy, " someone/fine-tune ")[0].model.latent_format.scale_factor == 0.7
    assert asked == ["someone/fine-tune"]


def test_another_packs_partial_folder_does_not_hide_the_hub_id(comfy, published, monkeypatch):
    import huggingface_hub

    folder = published / "CogVideoX-5b"
    shutil.copytree(
        folder, comfy.base / "models/CogVideo/partial", ignore=shutil.ignore_patterns("text_enc*")
    )
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: folder / name)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: folder)
    assert load(comfy, "someone/partial")[0].model.latent_format.scale_factor == 0.7
    with pytest.raises(ValueError, match="incomplete"):
        load(comfy, "CogVideo/partial")


def test_foreign_sigmas_and_models_are_refused(comfy, pairs):
    model, sampler, _ = pairs["2b"].setup()
    sigmas = comfy.one("BasicScheduler", model=model, scheduler="karras", steps=4, denoise=1.0)
    with pytest.raises(ValueError, match="another schedule"):
        pairs["2b"].in_comfy(setup=(model, sampler, sigmas))
    with pytest.raises(ValueError, match="not a CogVideoX"):
        pairs["2b"].setup(model=comfy.one("TSGDemoLoader"))


@pytest.mark.parametrize(("size", "template"), [("2b", "cogvideox_2b"), ("5b", "v2/cogvideox_5b")])
def test_the_shipped_workflow_runs_on_a_server(comfy_server, published, size, template):
    name = f"CogVideoX-{size}"
    shutil.copytree(published / name, comfy_server.base / "models" / "CogVideo" / name, dirs_exist_ok=True)
    graph, preset = workflow(template), PRESETS[f"cogvideox-{size}"]
    (sampling,), (latent,) = (
        inputs_of(graph, "TSGCogVideoXSampling"),
        inputs_of(graph, "TSGCogVideoXEmptyLatent"),
    )
    assert (sampling["steps"], sampling["dynamic_cfg"]) == (preset.steps, preset.dynamic_cfg)
    assert sampling["sampler"].upper() in preset.scheduler
    assert (latent["width"], latent["height"]) == (preset.width, preset.height)
    sampling["steps"], latent["width"], latent["height"] = 4, 32, 32
    job = comfy_server.run(graph)
    assert f"steered {4 if size == '2b' else 2} steps" in job.log
    assert "memory leak" not in job.log
    with av.open(job.files[0]) as video:
        assert (video.streams.video[0].average_rate, len(list(video.decode()))) == (8, 49)
    inputs_of(graph, "TSGTemporalSpec")[0]["length"] = 45
    with pytest.raises(JobFailed, match="Use 41 or 49"):
        comfy_server.run(graph)
