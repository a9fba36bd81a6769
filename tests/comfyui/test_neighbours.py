"""TSG beside the other patches that people run."""

import collections
import functools
import gc
import weakref

import pytest
import torch
from support.comfy_graphs import LENGTH, close, differs

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]


def in_order(rig, other, tsg_first, model=None, **settings):
    model = model or rig.model()
    return other(rig.patch(model, **settings)) if tsg_first else rig.patch(other(model), **settings)


def predictions(model):
    """A clone of the model, and a list that gains the final prediction of each step."""
    found = []

    def sample(executor, guider, sigmas, extra, callback, *args):
        return executor(
            guider, sigmas, extra, lambda step, denoised, *_: found.append(denoised.clone()), *args
        )

    model = model.clone()
    model.add_wrapper_with_key("sampler_sample", "predictions", sample)
    return model, found


def cache(rig, name):
    eager = {"reuse_threshold": 3.0, "start_percent": 0.0, "end_percent": 1.0, "verbose": False}
    return lambda model: rig.comfy.one(name, model=model, **eager)


@pytest.mark.parametrize("tsg_first", [True, False])
@pytest.mark.parametrize("name", ["EasyCache", "LazyCache"])
def test_caches_sit_out_guided_steps_and_then_resume(rig, name, tsg_first):
    uncached, expected = predictions(rig.patch(n_tsg=4))
    rig.sample(uncached, steps=10)
    model, passes = rig.watch(in_order(rig, cache(rig, name), tsg_first, n_tsg=4))
    model, found = predictions(model)
    rig.sample(model, steps=10)
    assert torch.equal(torch.stack(found[:4]), torch.stack(expected[:4]))
    assert 4 < len({each.sigma for each in passes}) < 10


@pytest.mark.parametrize("name", ["EasyCache", "LazyCache"])
def test_caches_with_image_to_video_and_a_batch(rig, name):
    positive, negative, latent = rig.comfy.call(
        "WanImageToVideo",
        positive=rig.positive,
        negative=rig.negative,
        vae=rig.comfy.one("VAELoader", vae_name="tiny_vae.safetensors"),
        start_image=torch.full((1, 32, 32, 3), 0.3),
        **{"width": 32, "height": 32, "length": LENGTH, "batch_size": 2},
    )
    model, passes = rig.watch(rig.patch(cache(rig, name)(rig.model("i2v_22"))))
    result = rig.sample(model, positive=positive, negative=negative, latent_image=latent, steps=10)
    assert result.isfinite().all() and rig.record(result).steered_steps == 3
    assert len({each.sigma for each in passes}) < 10


@pytest.mark.parametrize("tsg_first", [True, False])
def test_another_attention_override_keeps_serving_self_attention(rig, tsg_first):
    served = collections.Counter()

    def other(model):
        def override(kernel, q, k, v, **keywords):
            assert keywords.get("mask") is None
            served["text" if k.shape[1] == 512 else "self"] += len(q)
            return kernel(q, k, v, **keywords)

        model = model.clone()
        model.model_options["transformer_options"]["optimized_attention_override"] = override
        return model

    assert torch.equal(rig.sample(in_order(rig, other, tsg_first)), rig.sample(rig.patch()))
    assert served == {"self": 10 * 3, "text": 6 * 3}  # neither conditional pass of the 2 guided steps


def test_extra_attention_calls_and_new_arguments_do_not_shift_the_layers(rig):
    model = rig.model()

    def twice(forward, *args, **keywords):
        forward(*args, **keywords)
        return forward(*args, **keywords)

    for index, block in enumerate(model.model.diffusion_model.blocks):
        name = f"diffusion_model.blocks.{index}.self_attn.forward"
        model.add_object_patch(name, functools.partial(twice, block.self_attn.forward))
    assert torch.equal(rig.sample(rig.patch(model, layers="1-")), rig.sample(rig.patch(layers="1-")))


def test_another_packs_block_patch_on_an_earlier_layer(rig):
    def halve(inputs, extra):
        return {"img": (inputs["img"] + extra["original_block"](inputs)["img"]) / 2}

    patched, hooked = rig.model(), rig.model()
    patched.set_model_patch_replace(halve, "dit", "double_block", 1)
    hooked.model.diffusion_model.blocks[1].register_forward_hook(lambda _, args, out: (args[0] + out) / 2)
    assert torch.equal(rig.sample(rig.patch(patched, layers="2")), rig.sample(rig.patch(hooked, layers="2")))


@pytest.mark.parametrize("tsg_first", [True, False])
def test_lora(rig, tsg_first):
    def lora(model):
        inputs = {"lora_name": "tiny_lora.safetensors", "strength_model": 1.0}
        return rig.comfy.one("LoraLoaderModelOnly", model=model, **inputs)

    merged, with_lora = rig.model(), lora(rig.model())
    with torch.inference_mode():
        merged.model.load_state_dict(with_lora.patch_model().state_dict())
    result = rig.sample(in_order(rig, lora, tsg_first))
    assert close(result, rig.sample(rig.patch(merged))) and differs(result, rig.sample(rig.patch()))


def assert_same_push(rig, model, similarity):
    """TSG moves this model's result the way it moves the float32 model's."""
    strong = {"eta": 4.0, "clip_min": -4.0, "clip_max": 4.0}
    pushes = [rig.sample(rig.patch(each, **strong)) - rig.sample(each) for each in (model, rig.model())]
    assert torch.cosine_similarity(*(push.flatten() for push in pushes), dim=0) > similarity


def test_fp8_weights(rig):
    model = rig.model(weight_dtype="fp8_e4m3fn")
    assert model.model.diffusion_model.blocks[0].cross_attn.k.weight.dtype == torch.float8_e4m3fn
    assert_same_push(rig, model, 0.9)


@pytest.mark.parametrize(("dtype", "similarity"), [("bf16", 0.7), ("fp16", 0.95)])
def test_half_precision(rig, dtype, similarity):
    assert_same_push(rig, rig.comfy.one("ModelComputeDtype", model=rig.model(), dtype=dtype), similarity)


def test_low_vram_offload(rig, monkeypatch):
    from comfy import model_management

    # ComfyUI offloads only from a GPU. With a budget of one byte it takes that path on any device.
    load = model_management.LoadedModel.model_load
    expected = rig.sample(rig.patch())
    monkeypatch.setattr(
        model_management.LoadedModel, "model_load", lambda self, *_, **kw: load(self, 1, **kw)
    )
    model = rig.patch()
    assert close(rig.sample(model), expected)
    assert model.model.model_lowvram


def _hidden_linear(weight, bias, x):
    return torch.nn.functional.linear(x, weight.to(x), bias.to(x))


def test_weights_are_never_read_so_gguf_works(rig):
    """Like GGUF's layers, these hold a weight that means nothing outside their own forward."""
    model = rig.model()
    for module in model.model.diffusion_model.blocks.modules():
        if isinstance(module, torch.nn.Linear):
            module.forward = functools.partial(_hidden_linear, module.weight.data, module.bias.data)
            module.weight = torch.nn.Parameter(torch.zeros(1, dtype=torch.uint8), requires_grad=False)
    assert close(rig.sample(rig.patch(model)), rig.sample(rig.patch()))


@pytest.mark.parametrize("keys", [["diffusion_model"], ["diffusion_model.blocks.1"]])
def test_torch_compile(rig, keys, monkeypatch):
    from comfy.ldm.modules.attention import attention_pytorch
    from comfy_api.torch_helpers import set_torch_compile_wrapper

    # The attention that cards use. The CPU's default breaks the trace into many slow pieces.
    monkeypatch.setattr("comfy.ldm.wan.model.optimized_attention", attention_pytorch)
    graphs, runs = [], []

    def backend(graph, inputs, **_):  # Traces as inductor does, without needing a C++ compiler.
        graphs.append(graph)

        def run(*args):
            runs.append(graph)
            return graph(*args)

        return run

    torch.compiler.reset()
    model = rig.model()
    options = {
        "guard_filter_fn": lambda guards: ["transformer_options" not in guard.name for guard in guards]
    }
    set_torch_compile_wrapper(model, backend=backend, keys=keys, options=options)
    rig.sample(model, cfg=1.0, steps=1)
    traced, ran = len(graphs), len(runs)
    for layers in ("all", "1-"):
        expected = rig.sample(rig.patch(layers=layers), cfg=1.0)
        assert close(rig.sample(rig.patch(model, layers=layers), cfg=1.0), expected)
    assert len(graphs) == traced > 0 and len(runs) > ran
    torch.compiler.reset()


SKIP = {"double_layers": "1", "single_layers": "", "start_percent": 0.0, "end_percent": 1.0}


@pytest.mark.parametrize("tsg_first", [True, False])
@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("RescaleCFG", {"multiplier": 0.7}),
        ("CFGZeroStar", {}),
        ("CFGNorm", {"strength": 1.0}),
        ("APG", {"eta": 0.5, "norm_threshold": 1.0, "momentum": 0.0}),
        ("SkipLayerGuidanceDiT", SKIP | {"scale": 3.0}),
        ("SkipLayerGuidanceDiTSimple", SKIP),
    ],
)
def test_rescalers_and_skip_layer_guidance_keep_their_effect(rig, name, inputs, tsg_first):
    def other(model):
        return rig.comfy.one(name, model=model, **inputs)

    def first_prediction(model):
        model, found = predictions(model)
        rig.sample(model, steps=2, denoise=0.9)
        return found[0]

    stock, theirs = first_prediction(rig.model()), first_prediction(other(rig.model()))
    term = first_prediction(rig.patch(n_tsg=1)) - stock
    added = first_prediction(in_order(rig, other, tsg_first, n_tsg=1)) - theirs
    assert not close(theirs, stock)
    if name.endswith("Simple"):  # It changes the negative pass, from which Eq. 1 takes its scale.
        added *= term.norm() / added.norm()
    assert close(added, term, 0.01)


def test_a_finished_run_keeps_no_tensors_of_its_passes(rig):
    seen = []

    def note(executor, *args):
        outputs = executor(*args)
        seen.extend(map(weakref.ref, outputs))
        return outputs

    model = rig.patch(layers="1-")
    model.add_wrapper_with_key("calc_cond_batch", "note", note)
    model.model.diffusion_model.blocks[2].cross_attn.k.register_forward_hook(
        lambda module, args, output: seen.append(weakref.ref(output))
    )
    gc.disable()  # Memory that waits for the collector is still VRAM that the VAE cannot have.
    try:
        rig.sample(model)
        assert seen and not any(reference() is not None for reference in seen)
    finally:
        gc.enable()
