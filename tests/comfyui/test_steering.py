"""The nodes against a slow, obvious sampler, on each kind of Wan."""

import itertools
import os
import types

import pytest
import torch
from support.comfy_graphs import LENGTH, SETTINGS, close, differs

pytestmark = pytest.mark.comfyui


def reference(rig, model, inputs, cfg=5.0, **settings):
    """Eq. 1 written out on the first 2 of 4 steps, with explicit attention found by counting calls."""
    from comfy import samplers

    settings = rig.comfy.module("tsg_core.steering.settings").Settings(**settings)
    bound = inputs["positive"][0][1]["tsg"]
    grid = bound.spec.spec.on_grid(inputs["latent_image"]["samples"].shape[2], bound.spec.seconds)
    explicit = rig.comfy.module("tsg_bench.explicit").ExplicitSteering(grid, bound.binding, settings, 3)
    calls_per_block = 2 if model.model.diffusion_model.img_emb is None else 3
    calls, steps = itertools.count(), itertools.count()

    def override(kernel, q, k, v, heads, **keywords):
        block, call = divmod(next(calls), calls_per_block)
        if call != calls_per_block - 1 or not explicit.selects(block % 3):
            return kernel(q, k, v, heads, **keywords)
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v))
        return explicit.cross(block % 3, q, k, v).transpose(1, 2).flatten(2)

    class Obvious(samplers.CFGGuider):
        def predict_noise(self, x, sigma, model_options, seed=None):
            def run(name, **options):
                options = {"transformer_options": options}
                return samplers.calc_cond_batch(self.inner_model, [self.conds[name]], x, sigma, options)[0]

            cond, uncond = run("positive"), run("negative")
            if next(steps) >= 2:
                return uncond + cfg * (cond - uncond)
            steered = run("positive", optimized_attention_override=override)
            if settings.mode == "direct":
                return uncond + cfg * (steered - uncond)
            scale = settings.rho * (cfg * (cond - uncond)).norm() / (steered - cond).norm()
            return uncond + cfg * (cond - uncond) + scale * (steered - cond)

    guider = Obvious(model)
    guider.set_conds(inputs["positive"], inputs["negative"])
    return rig.sample_custom(guider, rig.sigmas(model), inputs["latent_image"])


def text_to_video(rig):
    return {"positive": rig.positive, "negative": rig.negative, "latent_image": rig.latent}


def assert_steered_as_the_reference(rig, model, inputs, cfg=5.0, **settings):
    steered = rig.sample(rig.patch(model, **settings), cfg=cfg, **inputs)
    stock = rig.sample(model, cfg=cfg, **inputs)
    assert not close(steered, stock)
    assert close(steered - stock, reference(rig, model, inputs, cfg, **settings) - stock, 0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rho": 0.5, "eta": 3.0, "tau": 0.5, "clip_min": -0.5, "clip_max": 2.0},
        {"layers": "1-", "heads": "1"},
    ],
)
def test_text_to_video(rig, settings):
    assert_steered_as_the_reference(rig, rig.model(), text_to_video(rig), **settings)


@pytest.mark.parametrize("mode", ["cfg+tsg", "direct"])
@pytest.mark.parametrize("cfg", [1.0, 5.0])
def test_both_modes_at_cfg_1_and_above(rig, mode, cfg):
    strong = {"eta": 4.0, "clip_min": -4.0, "clip_max": 4.0}
    assert_steered_as_the_reference(rig, rig.model(), text_to_video(rig), cfg, mode=mode, **strong)


def image(seed):
    return torch.rand(1, 32, 32, 3, generator=torch.Generator().manual_seed(seed))


def clip_vision():
    features = torch.randn(1, 257, 1280, generator=torch.Generator().manual_seed(0))
    return types.SimpleNamespace(penultimate_hidden_states=features)


def image_to_video(rig, node="WanImageToVideo", batch=1, **extra):
    outputs = rig.comfy.call(
        node,
        positive=rig.positive,
        negative=rig.negative,
        vae=rig.comfy.one("VAELoader", vae_name="tiny_vae.safetensors"),
        start_image=image(0),
        **{"width": 32, "height": 32, "length": LENGTH, "batch_size": batch} | extra,
    )
    return dict(zip(("positive", "negative", "latent_image"), outputs, strict=True))


@pytest.mark.parametrize(("kind", "vision"), [("i2v", True), ("i2v", False), ("i2v_22", False)])
def test_image_to_video(rig, kind, vision):
    inputs = image_to_video(rig, clip_vision_output=clip_vision() if vision else None)
    assert_steered_as_the_reference(rig, rig.model(kind), inputs)


def test_image_to_video_5b(rig):
    sizes = {"width": 64, "height": 64, "length": LENGTH, "batch_size": 1}
    vae = rig.comfy.one("TinyVAE22")
    latent = rig.comfy.one("Wan22ImageToVideoLatent", vae=vae, start_image=image(0), **sizes)
    assert_steered_as_the_reference(rig, rig.model("5b"), text_to_video(rig) | {"latent_image": latent})


@pytest.mark.parametrize("kind", ["flf", "i2v_22"])
def test_first_and_last_frame(rig, kind):
    vision = {f"clip_vision_{end}_image": clip_vision() for end in ("start", "end") if kind == "flf"}
    inputs = image_to_video(rig, "WanFirstLastFrameToVideo", end_image=image(1), **vision)
    assert_steered_as_the_reference(rig, rig.model(kind), inputs)


def test_as_many_video_tokens_as_text_tokens(rig):
    inputs = {"positive": rig.encode(length=29), "latent_image": rig.empty(length=29, size=128)}
    assert_steered_as_the_reference(rig, rig.model(), text_to_video(rig) | inputs)


@pytest.mark.parametrize("long", ["positive", "negative"])
def test_prompts_of_unequal_length_past_512_tokens(rig, long):
    filler = "green grass, " * 200
    longer = rig.encode(filler + "a dog and a cat") if long == "positive" else rig.plain(filler)
    assert longer[0][0].shape[1] > 512
    assert_steered_as_the_reference(rig, rig.model(), text_to_video(rig) | {long: longer})


@pytest.mark.parametrize("mode", ["cfg+tsg", "direct"])
def test_a_clip_does_not_depend_on_its_neighbours(rig, mode):
    model = rig.patch(mode=mode)
    together = rig.sample(model, latent_image=rig.empty(batch=2) | {"batch_index": [0, 1]})
    for index in (0, 1):
        alone = rig.sample(model, latent_image=rig.latent | {"batch_index": [index]})
        assert close(together[index], alone[0])


def test_eq_1_takes_each_steps_own_cfg_scale(rig):
    def scheduled(executor, *args):
        guider = executor.class_obj
        guider.cfg, original = 2.0, guider.cfg
        try:
            return executor(*args)
        finally:
            guider.cfg = original

    model = rig.model()
    model.add_wrapper_with_key("predict_noise", "schedule", scheduled)
    assert torch.equal(rig.sample(rig.patch(model), cfg=7.0), rig.sample(rig.patch(), cfg=2.0))


def test_a_preset_fills_the_inputs_left_at_their_defaults(rig):
    tuned = rig.comfy.module("tsg_core.steering.presets").STEERING_PRESETS["testbed-tuned"]
    record = rig.record(rig.sample(rig.patch(preset="testbed-tuned", rho=0.5)))
    assert record.summary.endswith(
        f"rho 0.5, eta {tuned.eta:g}, clip {tuned.clip_min:g} to {tuned.clip_max:g}"
    )


def test_the_later_of_two_tsg_nodes_wins(rig):
    conditioning = {"positive": rig.positive, "negative": rig.negative}
    guider = rig.comfy.one("TSGGuider", model=rig.patch(rho=3.0), cfg=5.0, **conditioning, **SETTINGS)
    expected = rig.sample(rig.patch())
    for _ in range(2):
        assert torch.equal(rig.sample_custom(guider, rig.sigmas(rig.model())), expected)


def test_a_run_leaves_nothing_on_the_model(rig):
    model = rig.model()
    before = rig.sample(model)
    assert differs(rig.sample(rig.patch(model, layers="1-")), before)
    for module in model.model.modules():
        assert not module._forward_hooks and "forward" not in vars(module)
    assert model.model_options == {"transformer_options": {}} and not model.wrappers
    assert torch.equal(rig.sample(model), before)


@pytest.mark.cuda
@pytest.mark.skipif(not os.environ.get("COMFYUI_CUDA"), reason="set COMFYUI_CUDA=1 on a machine with a card")
@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_the_demo_is_steered_in_half_precision(rig, dtype):
    from tsg_core import Spec
    from tsg_core.testbed.pixels import label_clips

    model, clip, _ = rig.comfy.call("TSGDemoLoader")
    model = rig.comfy.one("ModelComputeDtype", model=model, dtype=dtype)
    text = "red then green then blue"
    inputs = {
        "positive": rig.encode("a light that shows red, green and blue", text, 49, clip),
        "negative": rig.comfy.one("CLIPTextEncode", clip=clip, text=""),
        "latent_image": rig.empty(49, 256, batch=8),
    }
    grid = Spec.parse(text).on_grid(frames=13, seconds=3)

    def satisfied(model):
        labels = label_clips(rig.sample(model, steps=20, **inputs))
        return sum(grid.holds({name: rows[i].tolist() for name, rows in labels.items()}) for i in range(8))

    steered, stock = satisfied(rig.patch(model)), satisfied(model)
    print(f"{dtype} on {model.load_device}: {steered} of 8 satisfied with TSG, {stock} without")
    assert steered >= 5 and stock <= 2


@pytest.mark.parametrize("dynamic_vram", [False, True])
def test_the_demo_model_is_the_one_that_was_trained(comfy, monkeypatch, dynamic_vram):
    from diffusers import WanTransformer3DModel

    from tsg_core.testbed.checkpoint import load_checkpoint

    checkpoint = load_checkpoint("wan")
    trained = WanTransformer3DModel(**checkpoint.config)
    trained.load_state_dict(checkpoint.transformer)
    with monkeypatch.context() as patch:  # On NVIDIA cards, ComfyUI's layers start with no weights at all.
        patch.setattr("comfy.memory_management.aimdo_enabled", dynamic_vram)
        model, clip, vae = comfy.call("TSGDemoLoader")
    text = comfy.one("CLIPTextEncode", clip=clip, text="a red light, a cyan box")[0][0]
    assert torch.equal(text, checkpoint.encode("a red light, a cyan box"))
    x, timestep = torch.randn(1, 3, 13, 8, 8), torch.tensor([700.0])
    with torch.inference_mode():
        assert close(model.model.diffusion_model(x, timestep, text), trained(x, timestep, text).sample)
    latent = {"samples": x.clamp(-1, 1)}
    for decoded in (
        comfy.one("VAEDecode", vae=vae, samples=latent),
        comfy.one("VAEDecodeTiled", vae=vae, samples=latent, tile_size=512),
    ):
        assert close(comfy.one("VAEEncode", vae=vae, pixels=decoded)["samples"], latent["samples"])
