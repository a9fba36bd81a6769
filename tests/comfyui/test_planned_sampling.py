"""Planned mode in ComfyUI's samplers, against the same bias written as a mask."""

import itertools
import math
import types

import pytest
import torch
from support.comfy_graphs import close, differs, shrink
from support.comfy_server import inputs_of, workflow
from support.packs import pack_module
from support.vlms import save_tiny_vlm

pytestmark = pytest.mark.comfyui

SPEC = "dog throughout\ncat appears at 1s"
EITHER = "G[1/2, 1] (dog & !cat) | G[1/2, 1] (cat & !dog)"


def by_hand(rig, model, inputs, cfg):
    """Under a full mask, with the text's attention found by counting calls."""
    from comfy import samplers

    binding = inputs["positive"][0][1]["tsg"].binding
    per_block = 2 if model.model.diffusion_model.img_emb is None else 3
    calls, gained = itertools.count(), 1 + 0.45 / cfg

    def override(kernel, q, k, v, heads, **keywords):
        if next(calls) % per_block != per_block - 1:
            return kernel(q, k, v, heads, **keywords)
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v))
        bias, gain = torch.zeros(9, 1, k.shape[2]), torch.ones(9, 1, k.shape[2])
        for name, start in (("dog", 0), ("cat", 4)):
            bias[:start, :, list(binding.cover(name).tokens)] = -24
            bias[start:, :, list(binding.tokens[name])] = math.log(math.exp(2) // gained)
            gain[start:, :, list(binding.tokens[name])] = gained
        logits = (q @ k.mT * q.shape[-1] ** -0.5).unflatten(2, (9, -1))
        bias, gain = bias.to(q.device), gain.to(q.device)
        return (((logits + bias).softmax(-1) * gain).flatten(2, 3) @ v).transpose(1, 2).flatten(2)

    class Obvious(samplers.CFGGuider):
        def predict_noise(self, x, sigma, model_options, seed=None):
            def run(name, **options):
                options = {"transformer_options": options}
                return samplers.calc_cond_batch(self.inner_model, [self.conds[name]], x, sigma, options)[0]

            return torch.lerp(run("negative"), run("positive", optimized_attention_override=override), cfg)

    guider = Obvious(model)
    guider.set_conds(inputs["positive"], inputs["negative"])
    return rig.sample_custom(guider, rig.sigmas(model), inputs["latent_image"])


def inputs_for(rig, kind):
    prompts = {"positive": rig.positive, "negative": rig.negative}
    if kind == "t2v":
        return prompts | {"latent_image": rig.latent}
    generator = torch.Generator().manual_seed(0)
    vision = types.SimpleNamespace(penultimate_hidden_states=torch.randn(1, 257, 1280, generator=generator))
    outputs = rig.comfy.call(
        "WanImageToVideo",
        vae=rig.comfy.one("VAELoader", vae_name="tiny_vae.safetensors"),
        start_image=torch.rand(1, 32, 32, 3, generator=generator),
        clip_vision_output=vision if kind == "i2v" else None,
        **prompts | {"width": 32, "height": 32, "length": 33, "batch_size": 1},
    )
    return dict(zip(("positive", "negative", "latent_image"), outputs, strict=True))


@pytest.fixture
def exact(rig, monkeypatch):
    """The rig, with a spec that leaves no choice."""
    monkeypatch.setattr(rig, "positive", rig.encode(text=SPEC))
    return rig


@pytest.mark.parametrize(("kind", "cfg"), [("t2v", 5.0), ("t2v", 1.0), ("i2v", 5.0), ("i2v_22", 1.0)])
def test_planned_is_the_mask_and_adds_no_pass(exact, kind, cfg, even_boost):
    inputs = inputs_for(exact, kind)
    model, passes = exact.watch(exact.patch(exact.model(kind), mode="planned"))
    steered, stock = (exact.sample(each, cfg=cfg, **inputs) for each in (model, exact.model(kind)))
    assert not close(steered, stock, 1e-5)
    assert close(steered - stock, by_hand(exact, exact.model(kind), inputs, cfg) - stock, 0.02)
    assert sum(each.clips for each in passes) == (4 if cfg == 1 else 8)
    assert 'cat = "cat" in "a cat walks in" (hidden 0-0.75s, shown 1-2s)' in exact.record(steered).summary


def test_planned_needs_no_negative_prompt_and_rho_zero_turns_it_off(exact):
    model = exact.patch(mode="planned")
    guider = exact.comfy.one("BasicGuider", model=model, conditioning=exact.positive)
    assert close(exact.sample_custom(guider, exact.sigmas(model)), exact.sample(model, cfg=1.0), 1e-6)
    assert torch.equal(exact.sample(exact.patch(mode="planned", rho=0.0)), exact.sample(exact.model()))


def test_planned_gives_a_second_expert_the_first_one_s_plans(rig):
    inputs = {"positive": rig.encode(text=EITHER), "latent_image": rig.empty(batch=4), "cfg": 1.0}
    model = rig.patch(mode="planned", n_tsg=4)
    whole, split = rig.sample(model, **inputs), rig.two_experts(model, model, 1, **inputs)
    assert close(split, whole, 1e-5)
    assert rig.record(split).carried == rig.record(whole).carried
    assert [len(plan.hidden) for plan in rig.record(split).carried] == [1] * 4
    assert rig.record(split).steered_steps == 4


def test_values_that_planned_mode_ignores_get_a_warning(exact, caplog):
    exact.patch(mode="planned", rho=3.0, tau=2.0, preset="testbed-tuned")
    assert "ignores rho 3, tau 2" in caplog.text and "ignores the preset testbed-tuned" in caplog.text


def test_a_new_model_patch_is_planned_and_a_stored_graph_with_no_mode_is_not(exact):
    nodes = exact.comfy.nodes.NODE_CLASS_MAPPINGS
    defaults = [
        nodes[id_].INPUT_TYPES()["optional"]["mode"][1]["default"] for id_ in ("TSGModelPatch", "TSGGuider")
    ]
    assert defaults == ["planned", "cfg+tsg"]
    assert exact.record(exact.sample(exact.patch())).settings.mode == "cfg+tsg"


def test_a_sampler_that_shows_the_model_a_part_of_the_clip_is_refused(exact):
    def in_halves(executor, guider, sigmas, extra, callback, noise, latent, *rest):
        return executor(guider, sigmas, extra, callback, noise[:, :, :3], latent[:, :, :3], *rest)

    model = exact.patch(mode="planned")
    model.add_wrapper_with_key("sampler_sample", "halves", in_halves)
    with pytest.raises(ValueError, match="3 of the latent's 9 frames at a time"):
        exact.sample(model)


def test_planned_under_kjnodes_nag(exact, comfy_checkout):
    node = pack_module(comfy_checkout, "ComfyUI-KJNodes", "nodes.model_optimization_nodes").WanVideoNAG()

    @torch.inference_mode()
    def with_nag(alpha):
        return node.patch(exact.model(), exact.negative, 11.0, alpha, 2.5)[0]

    def sample(model):
        return exact.sample(exact.patch(model, mode="planned"), cfg=1.0)

    # At alpha 0 NAG makes both calls and uses only the prompt's.
    assert close(sample(with_nag(0.0)), sample(exact.model()), 1e-5)
    assert differs(sample(with_nag(0.25)), exact.sample(with_nag(0.25), cfg=1.0))


def test_planned_report_shows_the_plan_and_its_words(exact):
    samples = exact.sample(exact.patch(mode="planned"))
    node = exact.comfy.module("nodes.steering_report").SteeringReportNode
    output = node.execute({"samples": samples})
    _, cat = output.ui["tsg_steering"][0]["traces"][0]
    runs = [{"present": False, "first": 0, "last": 3}, {"present": True, "first": 4, "last": 8}]
    assert cat["plan"] == {"words": '"a cat walks in"', "runs": runs}
    assert cat["effects"][1] == "0.00× where unwanted"


def test_planned_beside_the_other_modes_in_the_comparison_template(comfy_server):
    save_tiny_vlm(comfy_server.base / "models" / "vlm" / "compare")
    graph = shrink(workflow("wan21_compare"))
    inputs_of(graph, "TSGLoadVLM")[0]["model"] = "compare"
    inputs_of(graph, "TSGTemporalSpec")[0].update(text=SPEC, length=21)
    for sampler in inputs_of(graph, "KSampler"):
        sampler["steps"] = 2
    job = comfy_server.run(graph)
    assert len([file for file in job.files if file.suffix == ".mp4"]) == 3
    assert sum("satisfied" in output for output in job.outputs.values()) == 3
    assert all(words in job.log for words in ("TSG: off", "; rho 1, eta 1", "; planned, strength 1"))
    assert "will not be steered" not in job.log
