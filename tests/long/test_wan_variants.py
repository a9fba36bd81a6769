"""VACE, Fun Control, Fun Inpaint and the camera models, against slow twins."""

import itertools

import pytest
import torch
from support.comfy_graphs import LENGTH, close
from support.comfy_models import save_wan
from support.long_videos import SPEC, assert_planned_as_the_twin, text_finder, windowed

pytestmark = [pytest.mark.comfyui, pytest.mark.usefixtures("even_boost"), pytest.mark.slow]
CONFIGS = {
    "fun_control": {"model_type": "i2v", "in_dim": 48},
    "fun_control_22": {"in_dim": 52, "in_dim_ref_conv": 16},
    "camera": {"model_type": "camera", "in_dim": 32},
    "camera_22": {"model_type": "camera_2.2", "in_dim": 36},
}
# The model, its node, what the node is given, and the frames before the clip's: in the latent, and in all.
VARIANTS = {
    "vace": ("vace", "WanVaceToVideo", ["control_video"], 0, 0),
    "vace with a reference": ("vace", "WanVaceToVideo", ["reference_image"], 1, 1),
    "vace with kept frames": ("vace", "WanVaceToVideo", ["control_video", "control_masks"], 0, 0),
    "vace with both": ("vace", "WanVaceToVideo", ["control_video", "control_masks", "reference_image"], 1, 1),
    "fun control": ("fun_control", "WanFunControlToVideo", ["control_video", "start_image"], 0, 0),
    "fun control with a reference": ("fun_control_22", "Wan22FunControlToVideo", ["ref_image"], 0, 1),
    "fun inpaint": ("i2v_22", "WanFunInpaintToVideo", ["start_image", "end_image"], 0, 0),
    "camera": ("camera", "WanCameraImageToVideo", ["start_image", "camera_conditions"], 0, 0),
    "camera 2.2": ("camera_22", "WanCameraImageToVideo", ["start_image", "camera_conditions"], 0, 0),
}


def graph(rig, name, spec_length=LENGTH):
    """The model, and the inputs of a sampler."""
    kind, node, given, *_ = VARIANTS[name]
    path = rig.comfy.base / "models" / "diffusion_models" / f"tiny_{kind}.safetensors"
    if not path.exists():
        save_wan(path, **CONFIGS[kind])
    random = torch.Generator().manual_seed(0)
    values = {
        "control_video": torch.rand(LENGTH, 32, 32, 3, generator=random),
        "control_masks": (torch.arange(LENGTH) > 8).float()[:, None, None].expand(-1, 32, 32),
        "camera_conditions": torch.randn(1, 24, 9, 32, 32, generator=random),
    }
    extra = {key: values.get(key, torch.rand(1, 32, 32, 3, generator=random)) for key in given}
    extra |= {"strength": 1.0} if kind == "vace" else {}
    outputs = rig.comfy.call(
        node,
        positive=rig.encode(text=SPEC, length=spec_length),
        negative=rig.negative,
        vae=rig.comfy.one("VAELoader", vae_name="tiny_vae.safetensors"),
        **{"width": 32, "height": 32, "length": LENGTH, "batch_size": 1} | extra,
    )
    return rig.model(kind), dict(zip(("positive", "negative", "latent_image"), outputs, strict=False))


@pytest.mark.parametrize("name", VARIANTS)
def test_planned_steers_the_clips_own_frames(rig, name):
    assert_planned_as_the_twin(rig, *graph(rig, name), references=VARIANTS[name][3])


@pytest.mark.parametrize("name", ["vace with a reference", "fun control with a reference", "camera 2.2"])
def test_planned_in_looped_windows(rig, name):
    """A window that wraps has VACE's reference in its middle."""
    model, inputs = graph(rig, name)
    model = windowed(rig.comfy, model, 5, schedule="looped_uniform", closed_loop=True)
    assert_planned_as_the_twin(rig, model, inputs, references=VARIANTS[name][3])


def papers_method(rig, model, inputs, ahead, layers):
    """Eq. 1 on the first 2 of 4 steps, with explicit attention in the main blocks."""
    from comfy import samplers

    bound, network = inputs["positive"][0][1]["tsg"], model.model.diffusion_model
    settings = rig.comfy.module("tsg_core.steering.settings").Settings(layers=layers)
    explicit = rig.comfy.module("tsg_bench.explicit").ExplicitSteering(
        bound.spec.grid(), bound.binding, settings, 3
    )
    blocks = itertools.cycle([0, None, 1, 2] if hasattr(network, "vace_blocks") else [0, 1, 2])
    steps, reads_text = itertools.count(), text_finder(model)

    def override(kernel, q, k, v, heads, **keywords):
        out = kernel(q, k, v, heads, **keywords)
        if reads_text(q, k) and explicit.selects(next(blocks)):
            q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q[:, 4 * ahead :], k, v))
            out[:, 4 * ahead :] = explicit.cross(0, q, k, v).transpose(1, 2).flatten(2)
        return out

    class Obvious(samplers.CFGGuider):
        def predict_noise(self, x, sigma, model_options, seed=None):
            def run(name, **options):
                options = {"transformer_options": options}
                return samplers.calc_cond_batch(self.inner_model, [self.conds[name]], x, sigma, options)[0]

            cond, uncond = run("positive"), run("negative")
            guided = uncond + 5 * (cond - uncond)
            if next(steps) >= 2:
                return guided
            residual = run("positive", optimized_attention_override=override) - cond
            return guided + residual * (guided - uncond).norm() / residual.norm()

    guider = Obvious(model)
    guider.set_conds(inputs["positive"], inputs["negative"])
    return rig.sample_custom(guider, rig.sigmas(model), inputs["latent_image"])


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("vace with both", "all"),
        ("vace with a reference", "1-"),
        ("fun control with a reference", "1-"),
        ("fun inpaint", "all"),
        ("camera", "all"),
    ],
)
def test_the_papers_method(rig, name, layers):
    model, inputs = graph(rig, name)
    steered, stock = rig.sample(rig.patch(model, layers=layers), **inputs), rig.sample(model, **inputs)
    expected = papers_method(rig, model, inputs, VARIANTS[name][4], layers)
    assert not close(steered, stock) and close(steered - stock, expected - stock, 0.02)


@pytest.mark.parametrize(("name", "length"), [("vace with a reference", 37), ("vace with kept frames", 29)])
def test_a_reference_frame_does_not_excuse_a_wrong_length(rig, name, length):
    model, inputs = graph(rig, name, length)
    with pytest.raises(ValueError, match="Set length to 33"):
        rig.sample(rig.patch(model), **inputs)
