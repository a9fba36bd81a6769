"""LTX-2 and MiniMax H3 in ComfyUI's sampler, against slow twins that know nothing of the adapters."""

import pytest
import torch
from support import av_models
from support.comfy_graphs import close, differs
from support.kernels import planned_attention
from support.long_videos import key_bias, sound_bias

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]
ALL = 99  # steps
PAPER_MODES = ["cfg+tsg", "direct"]
MODES = [*PAPER_MODES, "planned"]
SENTENCES = "0-1s: a dog runs\n1s-end: a door slams"
LTX_INPUTS = ["text", "image", "guides", "downscaled guide", "reference sound", "silent"]
MINIMAX_INPUTS = ["text", "keyframes", "references"]


def fixed_bias(frames):
    """[concepts, frames], different everywhere, so that a query in the wrong frame shows."""
    return 3 * torch.randn(2, frames, generator=torch.Generator().manual_seed(0))


def with_fixed_bias(rig, model=None):
    def rule(grid, settings):
        return lambda traces: fixed_bias(grid.frames)

    return rig.patch(model, rule, mode="direct", n_tsg=ALL, clip_min=-20, clip_max=20)


def on_keys(positive, frames, keys):
    """The fixed bias as [frames, keys], centred."""
    bias = torch.zeros(frames, keys)
    for row, tokens in zip(fixed_bias(frames), positive[0][1]["tsg"].binding.tokens.values(), strict=True):
        bias[:, list(tokens)] += row[:, None]
    return bias - bias.mean(1, keepdim=True)


def masked(model, mask_for, planned_cfg=None):
    """A clone that adds `mask_for(q, k)` to the positive prompt's logits, or applies it as a plan."""
    from comfy.ldm.modules.attention import attention_basic

    def override(kernel, q, k, v, heads, **keywords):
        passes = keywords["transformer_options"]["cond_or_uncond"]
        if 0 not in passes or (mask := mask_for(q, k)) is None:
            return kernel(q, k, v, heads, **keywords)
        mask = torch.stack([mask * (kind == 0) for kind in passes]).to(q.device)
        if planned_cfg:
            return planned_attention(q, k, v, heads, mask, planned_cfg, keywords.get("skip_reshape"))
        return attention_basic(q, k, v, heads, **keywords | {"mask": mask})

    model = model.clone()
    model.model_options["transformer_options"]["optimized_attention_override"] = override
    return model


def ltx_twin(model, bias, planned_cfg=None, frames=range(7)):
    """`bias` is [7 frames, 1,024 keys]. The clip has 4 tokens a frame, and 3 latent frames a second."""

    def mask_for(q, k):
        if k.shape[1] != 1024:
            return None
        mask = torch.zeros(q.shape[1], 1024)
        if q.shape[2] == 32:
            mask[: 4 * len(frames)] = bias[list(frames)].repeat_interleave(4, 0)
        else:
            mask[-52:] = sound_bias(bias, torch.arange(7) / 3, 25, 52, soft=bool(planned_cfg))
        return mask

    return masked(model, mask_for, planned_cfg)


def minimax_twin(model, bias_on, clock=None):
    """`bias_on(keys)` is [17 frames, keys]. The clip's rows come last, 2 to a frame.

    With a `clock` it is a plan at cfg 3, and the two channels of sound before them are biased too.
    """

    def mask_for(q, k):
        before = q.shape[2] - 17 * 2
        mask = torch.zeros(q.shape[2], q.shape[2])
        mask[before:, :before] = bias_on(before).repeat_interleave(2, 0)
        if clock:
            times = torch.tensor([float(clock.time(frame)) for frame in range(17)])
            mask[before - 2 * 93 : before, :before] = sound_bias(bias_on(before), times, 40, 93).repeat(2, 1)
        return mask

    return masked(model, mask_for, clock and 3.0)


def all_close(found, expected):
    return all(close(a, b) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize(("version", "kind"), [("2.0", "text"), *(("2.3", kind) for kind in LTX_INPUTS)])
def test_ltx_biases_the_clips_own_video_and_sound_and_nothing_else(ltx, version, kind):
    inputs, model = ltx.inputs(kind, version=version), av_models.ltx(version)
    found = ltx.sample(with_fixed_bias(ltx, model), inputs)
    twin = ltx_twin(model, on_keys(inputs[0], 7, 1024))
    assert all_close(found, ltx.sample(twin, inputs))
    assert not any(close(a, b, 5e-4) for a, b in zip(found, ltx.sample(model, inputs), strict=True))


@pytest.mark.parametrize("kind", MINIMAX_INPUTS)
def test_minimax_biases_the_video_rows_and_nothing_else(minimax, kind):
    inputs = minimax.inputs(kind)
    twin = minimax_twin(minimax.model, lambda keys: on_keys(inputs[0], 17, keys))
    found = minimax.sample(with_fixed_bias(minimax), inputs, guider="BasicGuider")
    assert all_close(found, minimax.sample(twin, inputs))
    assert differs(found[0], minimax.sample(minimax.model, inputs)[0])


def planned_on_keys(rig, video, keys):
    """[frames, keys]: the bias that a run of SENTENCES reports. Each is raised in its own second alone."""
    record = rig.record(video)
    first, second = (record.traces.bias[0] > 0).tolist()
    assert second == [record.grid.clock.time(frame) >= 1 for frame in range(record.grid.frames)]
    assert first == [not wanted for wanted in second]
    return key_bias(record, keys)


@pytest.mark.parametrize("kind", LTX_INPUTS)
def test_ltx_planned_sentences_are_seen_and_heard_only_in_their_time(ltx, kind, even_boost):
    inputs = ltx.inputs(kind, ltx.spec(SENTENCES))
    found = ltx.sample(ltx.patch(mode="planned"), inputs, cfg=3.0)
    twin = ltx_twin(ltx.model, planned_on_keys(ltx, found[0], 1024), planned_cfg=3.0)
    assert_nearer_twin_than_stock(ltx, found, twin, inputs)


@pytest.mark.parametrize("kind", MINIMAX_INPUTS)
def test_minimax_planned_sentences_are_seen_and_heard_only_in_their_time(minimax, kind, even_boost):
    inputs = minimax.inputs(kind, minimax.spec(SENTENCES))
    found = minimax.sample(minimax.patch(mode="planned"), inputs, cfg=3.0)
    clock = minimax.record(found[0]).grid.clock
    twin = minimax_twin(minimax.model, lambda keys: planned_on_keys(minimax, found[0], keys), clock)
    assert_nearer_twin_than_stock(minimax, found, twin, inputs)


@pytest.mark.parametrize("rate", [24.0, 48.0])
def test_ltx_keeps_its_times_after_a_temporal_upscale(ltx, rate, even_boost):
    """The second stage's conditioning may have the new frame rate, or still the old one."""
    model, spec = ltx.patch(mode="planned"), ltx.spec(SENTENCES)
    _, sound = ltx.sample(model, ltx.inputs(spec=spec))
    positive, negative, _ = ltx.inputs(spec=spec, frame_rate=rate)
    inputs = positive, negative, ltx.joined({"samples": torch.ones(1, 128, 13, 2, 2)}, sound)
    late = {"sigmas": (0.85, 0.0)}
    found = ltx.sample(model, inputs, **late)
    bias = planned_on_keys(ltx, found[0], 1024)
    twin = ltx_twin(ltx.model, bias, planned_cfg=1.0, frames=[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6])
    expected, stock = (ltx.sample(each, inputs, **late)[0] for each in (twin, ltx.model))
    assert torch.dist(found[0], expected) < 0.02 * torch.dist(found[0], stock)
    with pytest.raises(ValueError, match=r"temporal upscale.*planned"):
        ltx.sample(ltx.patch(mode="direct"), inputs, **late)


def test_ltx_second_stage_may_start_from_the_denoised_output(ltx):
    model, (positive, negative, latent) = ltx.patch(mode="planned"), ltx.inputs()
    _, denoised = ltx.comfy.call(
        "SamplerCustomAdvanced",
        noise=ltx.one("RandomNoise", noise_seed=5),
        guider=ltx.one("CFGGuider", model=model, positive=positive, negative=negative, cfg=1.0),
        sampler=ltx.one("KSamplerSelect", sampler_name="euler"),
        sigmas=torch.tensor([1.0, 0.9, 0.5]),
        latent_image=latent,
    )
    assert all(ltx.record(stream).steered_steps == 2 for stream in denoised["samples"].unbind())


def assert_nearer_twin_than_stock(rig, found, twin, inputs):
    expected, stock = (rig.sample(model, inputs, cfg=3.0) for model in (twin, rig.model))
    for streams in zip(found, expected, stock, strict=True):
        assert torch.dist(streams[0], streams[1]) < 0.02 * torch.dist(streams[0], streams[2])


def test_ltx_second_stage_keeps_the_choice_of_the_first(ltx):
    model = ltx.patch(mode="planned")
    positive, negative, latent = ltx.inputs(spec=ltx.spec("(G dog & G !door) | (G door & G !dog)"))
    for seed in range(3):
        video, sound = ltx.sample(model, (positive, negative, latent), seed=seed)
        plans = ltx.record(video).carried
        inputs = positive, negative, ltx.joined({"samples": torch.randn(1, 128, 7, 2, 2)}, sound)
        assert ltx.record(ltx.sample(model, inputs, sigmas=(0.85, 0.0))[0]).carried[0] is plans[0]


@pytest.mark.parametrize("mode", PAPER_MODES)
def test_the_papers_modes_equal_the_explicit_reference(family, mode, monkeypatch):
    model, inputs = family.patch(mode=mode, eta=4, clip_min=-4, clip_max=4), family.inputs()
    found = family.sample(model, inputs, cfg=3.0)
    explicit = family.comfy.module("tsg_bench.explicit").ExplicitSteering
    monkeypatch.setattr(family.comfy.module("tsg_core.steering.modes"), "Steering", explicit)
    expected = family.sample(model, inputs, cfg=3.0)
    stock = family.sample(family.model, inputs, cfg=3.0)
    assert torch.dist(found[0], expected[0]) < 0.01 * torch.dist(found[0], stock[0])
    assert torch.dist(found[1], expected[1]) < 0.01 * torch.dist(found[1], stock[1])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("off", [{"rho": 0}, {"eta": 0}, {"n_tsg": 0}], ids=str)
def test_off_is_stock_bit_for_bit(family, mode, off):
    inputs, sigmas = family.inputs(), (1.0, 0.0)
    found = family.sample(family.patch(mode=mode, **off), inputs, sigmas=sigmas)
    assert all(map(torch.equal, found, family.sample(family.model, inputs, sigmas=sigmas)))


def test_steering_leaves_nothing_on_the_model(family):
    before = family.sample(family.model)
    modules = list(family.model.model.diffusion_model.modules())
    # Where ComfyUI has undone another test's object patch, the module keeps a `forward` of its own.
    forwards = [vars(m).get("forward") for m in modules]
    family.sample(family.patch(layers="1"))
    assert all(map(torch.equal, before, family.sample(family.model)))
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in modules)
    assert [vars(m).get("forward") for m in modules] == forwards


def test_skipping_the_shared_blocks_changes_nothing(family, monkeypatch):
    model = family.patch(layers="1")
    found = family.sample(model)
    monkeypatch.delattr(family.comfy.module("nodes.host.models.families").family_of(model), "share")
    assert all(map(torch.equal, found, family.sample(model)))


def test_ltx_gives_video_and_sound_each_their_own_share_of_equation_1(ltx):
    """In one step from sigma 1 to 0, the result is the prediction."""

    def predict(model, video_cfg, audio_cfg):
        scales = {"video_cfg": video_cfg, "audio_cfg": audio_cfg}
        return ltx.sample(model, cfg=scales, sigmas=(1.0, 0.0), guider="LTXVDualCFGGuider")

    steered, guided = predict(ltx.patch(rho=0.5), 2.0, 6.0), predict(ltx.model, 2.0, 6.0)
    cond, uncond = predict(ltx.model, 1.0, 1.0), predict(ltx.model, 0.0, 0.0)
    for stream, cfg in enumerate((2.0, 6.0)):
        expected = 0.5 * cfg * torch.dist(cond[stream], uncond[stream])
        assert float(torch.dist(steered[stream], guided[stream])) == pytest.approx(float(expected), rel=1e-2)


def test_minimax_keeps_its_sound_out_of_equation_1(minimax):
    steered, stock = (minimax.sample(m, cfg=3.0, sigmas=(1.0, 0.0)) for m in (minimax.patch(), minimax.model))
    assert differs(steered[0], stock[0]) and close(steered[1], stock[1])


@pytest.mark.parametrize("mode", MODES)
def test_ltx_steers_the_second_stage_of_its_own_first(ltx, mode):
    model, (positive, negative, _) = ltx.patch(mode=mode), ltx.inputs()
    video, sound = ltx.sample(model)
    upscaled = {"samples": video.repeat_interleave(2, -1)}

    def refine(model, sound):
        inputs = positive, negative, ltx.joined(upscaled, sound)
        return ltx.sample(model, inputs, sigmas=(0.85, 0.725, 0.4219, 0.0))[0]

    refined = refine(model, sound)
    record = ltx.record(refined)
    assert record.steered_steps >= 1 and not record.warn
    assert not torch.equal(refined, refine(ltx.model, sound))


def test_a_plan_holds_in_every_step(family):
    video, _ = family.sample(family.patch(mode="planned"), sigmas=(1.0, 0.9, 0.725, 0.42, 0.0))
    assert family.record(video).steered == {0, 1, 2, 3}


def test_ltx_says_that_another_clips_refinement_is_not_steered(ltx):
    positive, negative, _ = ltx.inputs()
    latent = ltx.joined({"samples": torch.ones(1, 128, 7, 2, 2)}, torch.ones(1, 8, 52, 16))
    record = ltx.record(ltx.sample(ltx.patch(), (positive, negative, latent), sigmas=(0.85, 0.0))[0])
    assert record.warn and "no step was steered" in record.summary


def test_ltx_steers_each_clip_of_a_batch(ltx):
    inputs = ltx.inputs(batch=2)
    steered, stock = (ltx.sample(model, inputs, cfg=3.0) for model in (ltx.patch(), ltx.model))
    assert all(differs(steered[stream][clip], stock[stream][clip]) for stream in (0, 1) for clip in (0, 1))


@pytest.mark.parametrize("mode", MODES)
def test_half_precision_is_steered(family, mode):
    family.comfy.load_extras("model_advanced")
    model = family.one("ModelComputeDtype", model=family.model, dtype="bf16")
    steered, stock = (family.sample(m, sigmas=(1.0, 0.0)) for m in (family.patch(model, mode=mode), model))
    assert steered[0].isfinite().all() and not torch.equal(steered[0], stock[0])


def test_a_length_that_the_latent_rounds_is_accepted(family):
    length = {"ltx": 52, "minimax-h3": 50}[family.TIMING["model"]]
    inputs = family.inputs(spec=family.spec(length=length), length=length)
    record = family.record(family.sample(family.patch(), inputs)[0])
    assert record.grid.clock == family.spec().grid().clock and not record.warn


@pytest.mark.parametrize(
    ("timing", "message"), [({"length": 73}, "timed for 73 frames"), ({"fps": 20.0}, "timed at 20 fps")]
)
def test_a_spec_timed_for_another_clip_is_refused(family, timing, message):
    with pytest.raises(Exception, match=message):
        family.sample(family.patch(), family.inputs(spec=family.spec(**timing)))


def test_a_spec_on_another_familys_clock_is_pointed_out(family):
    record = family.record(family.sample(family.patch(), family.inputs(spec=family.spec(model="wan")))[0])
    assert record.warn and f"Set its model to {family.TIMING['model']}" in record.summary


def test_minimax_refuses_the_papers_default_mode_under_basic_guider(minimax):
    with pytest.raises(Exception, match=r"needs a negative prompt.*planned"):
        minimax.sample(minimax.patch(), guider="BasicGuider")


def test_minimax_refuses_timed_sentences_in_the_negative_prompt(minimax):
    attached = minimax.one("TSGAttachSpec", clip=minimax.clip, spec=minimax.spec("0-1s: a door slams"))
    positive, latent = minimax.encode(attached, "A hallway.")
    negative = minimax.one("CLIPTextEncode", clip=attached, text="blurry")
    with pytest.raises(Exception, match="added to the negative prompt"):
        minimax.sample(minimax.patch(), (positive, negative, latent))


def test_the_clocks_are_comfyuis(family):
    """Each latent frame lies on the last video frame that the network places in it."""
    model = family.spec().model
    if model.name == "ltx":
        from comfy.ldm.lightricks.symmetric_patchifier import SymmetricPatchifier, latent_to_pixel_coords

        coordinates = SymmetricPatchifier(1, start_end=True).get_latent_coords(16, 1, 1, 1, "cpu")
        ends = latent_to_pixel_coords(coordinates, (8, 32, 32), causal_fix=True)[0, 0, :, 1]
    else:
        from comfy.ldm.minimax.model import FRAME_PER_TOKEN

        ends = torch.tensor(FRAME_PER_TOKEN).repeat(8)[:37].cumsum(0)
    assert model.frame_indices(int(ends[-1])) == (ends - 1).tolist()
    node = {"ltx": "EmptyLTXVLatentVideo", "minimax-h3": "EmptyMiniMaxH3LatentAV"}[model.name]
    for length in range(2, 130):
        samples = family.one(node, width=32, height=32, length=length)["samples"]
        assert model.latent_frames(model.rounded(length)) == samples.shape[2]
