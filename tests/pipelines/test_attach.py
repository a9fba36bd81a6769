"""add_tsg on stock pipelines, loaded from tiny checkpoints in the published layouts."""

import functools
import itertools
import math

import accelerate
import diffusers
import pytest
import torch

from tsg_bench.explicit import ExplicitSteering
from tsg_core.errors import TSGError
from tsg_core.pipelines.attach import add_tsg
from tsg_core.pipelines.presets import PRESETS
from tsg_core.pipelines.transformer import prepared
from tsg_core.steering.settings import Settings
from tsg_core.steering.step import Pass

pytestmark = pytest.mark.slow

PROMPT = "a dog runs and a zebra sits"
SPEC = "dog throughout\nzebra appears between 0.4 and 0.8"
FAMILIES = ["wan2.1-1.3b", "cogvideox-5b"]


def scheduler_inputs(pipe):
    """A list that gets each step's (prediction, timestep, latents)."""
    steps, step = [], pipe.scheduler.step
    dpm = isinstance(pipe.scheduler, diffusers.CogVideoXDPMScheduler)

    @functools.wraps(step)
    def spy(*args, **kwargs):
        steps.append(args[::2] if dpm else args)
        return step(*args, **kwargs)

    pipe.scheduler.step = spy
    return steps


def passes(pipe):
    """A list that gets each pass's (transformer, keyword arguments)."""
    calls = []
    for model in filter(None, (pipe.transformer, getattr(pipe, "transformer_2", None))):
        model.register_forward_pre_hook(
            lambda model, _, kwargs: calls.append((model, kwargs)), with_kwargs=True
        )
    return calls


def state(pipe):
    modules = [
        m for part in pipe.components.values() if isinstance(part, torch.nn.Module) for m in part.modules()
    ]
    processors = [module.processor for module in modules if hasattr(module, "processor")]
    attributes = [set(vars(item)) for item in (pipe, pipe.scheduler, *modules, *processors)]
    return type(pipe), attributes, [len(m._forward_hooks) + len(m._forward_pre_hooks) for m in modules]


@pytest.mark.parametrize("name", PRESETS)
def test_rho_zero_is_stock_diffusers_and_so_is_the_pipeline_after_removal(stock, name):
    pipe, call = stock(name)
    expected, before = call(), state(pipe)
    with add_tsg(pipe, SPEC, Settings(rho=0)) as tsg:
        assert torch.equal(call(), expected)
    assert "not steered" in tsg.summary()
    with add_tsg(pipe, SPEC) as tsg:
        assert not torch.allclose(call(), expected, atol=1e-3)
    assert "2 steps" in tsg.summary()
    assert state(pipe) == before
    assert torch.equal(call(), expected)


def scale_at(preset, timestep):
    if preset.dynamic_cfg:
        return 1 + preset.cfg * (1 - math.cos(math.pi * ((4 - int(timestep)) / 4) ** 5.0)) / 2
    return preset.cfg_low_noise if preset.cfg_low_noise and timestep < 875 else preset.cfg


@pytest.mark.parametrize("mode", ["cfg+tsg", "direct"])
@pytest.mark.parametrize(
    ("name", "cfg"), [*((name, None) for name in PRESETS), ("wan2.1-1.3b", 1.0), ("cogvideox-5b", 1.0)]
)
def test_each_step_gives_the_scheduler_what_algorithm_3_says(stock, name, cfg, mode):
    pipe, call = stock(name)
    preset, settings = PRESETS[name], Settings(rho=0.7, n_tsg=3, mode=mode)
    steps, calls = scheduler_inputs(pipe), passes(pipe)
    firsts = []  # each step's first pass

    def next_step(*_):
        firsts.append(calls[0])
        calls.clear()
        return {}

    with add_tsg(pipe, SPEC, settings) as tsg:
        call(callback_on_step_end=next_step, guidance_scale=cfg or preset.cfg)
    assert len(steps) == 4
    assert len({model for model, _ in firsts[:3]}) == (2 if preset.cfg_low_noise else 1)
    with torch.no_grad():
        text, negative = pipe.encode_prompt(
            PROMPT, max_sequence_length=512 if preset.family == "wan" else 226
        )
        for index, ((prediction, timestep, latents), (model, inputs)) in enumerate(
            zip(steps, firsts, strict=True)
        ):
            inputs = inputs | {"hidden_states": latents, "timestep": inputs["timestep"][:1]}
            cond, uncond = (model(**inputs | {"encoder_hidden_states": e})[0] for e in (text, negative))
            with prepared(model, ExplicitSteering(tsg.run.grid, tsg.run.binding, settings, 3), Pass(True)):
                residual = model(**inputs | {"encoder_hidden_states": text})[0] - cond
            scale = cfg or scale_at(preset, timestep)
            if index == 3:
                term = torch.zeros_like(cond)
            elif mode == "direct":
                term = scale * residual
            else:
                term = 0.7 * (scale * (cond - uncond)).norm() / residual.norm() * residual
            error = prediction - (uncond + scale * (cond - uncond) + term)
            assert error.norm() <= 0.02 * term.norm() + 2e-6 * prediction.norm()


@pytest.mark.parametrize(
    ("name", "mode", "count"),
    [("wan2.1-1.3b", "cfg+tsg", 23), ("wan2.1-1.3b", "direct", 20), ("cogvideox-2b", "cfg+tsg", 13)],
)
def test_the_extra_pass_runs_in_the_first_30_percent_only(stock, name, mode, count):
    pipe, call = stock(name)
    steps, calls = scheduler_inputs(pipe), passes(pipe)
    with add_tsg(pipe, SPEC, Settings(mode=mode)):
        call(num_inference_steps=10)
    assert (len(steps), len(calls)) == (10, count)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("failing_pass", "error"), [(1, RuntimeError), (2, KeyboardInterrupt)])
def test_an_exception_in_a_pass_leaves_the_pipeline_as_it_was(stock, name, failing_pass, error):
    pipe, call = stock(name)
    expected, before, seen = call(), state(pipe), []

    def fail(*_):
        seen.append(1)
        if len(seen) == failing_pass:
            raise error

    attention = (
        pipe.transformer.blocks[2].attn2 if "wan" in name else pipe.transformer.transformer_blocks[2].attn1
    )
    with (
        attention.to_v.register_forward_hook(fail),
        pytest.raises(error),
        add_tsg(pipe, SPEC, Settings(layers="1-")),
    ):
        call()
    assert state(pipe) == before
    assert torch.equal(call(), expected)


@pytest.mark.parametrize("name", ["wan2.1-1.3b", "cogvideox-2b"])
@pytest.mark.parametrize("settings", [Settings(layers="1-"), Settings(mode="direct")])
def test_a_clip_does_not_depend_on_its_batch(stock, name, settings):
    pipe, call = stock(name)
    noise = torch.randn(2, *call().shape[1:], generator=torch.Generator().manual_seed(0))
    prompts = [PROMPT, f"{PROMPT} on the grass"]
    with add_tsg(pipe, SPEC, settings):
        together, alone = call(prompts, latents=noise), call(prompts[1], latents=noise[1:])
    assert (together[1:] - alone).norm() < 1e-3 * alone.norm()


def test_embeddings_are_steered_when_their_text_is_given(stock):
    pipe, call = stock("wan2.1-1.3b")
    with torch.no_grad():
        text, negative = pipe.encode_prompt(PROMPT, max_sequence_length=512)
    with add_tsg(pipe, SPEC):
        expected = call()
    pipe.text_encoder = None
    with add_tsg(pipe, SPEC, prompt=PROMPT):
        assert torch.equal(call(None, prompt_embeds=text, negative_prompt_embeds=negative), expected)
        with pytest.raises(TSGError, match="needs a negative prompt"):
            call(None, prompt_embeds=text, guidance_scale=1)


def test_ti2v_is_steered_from_a_start_image(tiny):
    pipe = diffusers.WanImageToVideoPipeline.from_pretrained(tiny("wan2.2-5b").checkpoint)
    arguments = {
        "width": 64,
        "height": 64,
        "num_frames": 17,
        "num_inference_steps": 2,
        "output_type": "latent",
    }

    def call():
        image = torch.full((1, 3, 64, 64), 0.3)
        return pipe(image, PROMPT, generator=torch.Generator().manual_seed(0), **arguments).frames

    plain = call()
    with add_tsg(pipe, SPEC):
        guided = call()
    assert torch.equal(guided[:, :, 0], plain[:, :, 0])
    assert not torch.allclose(guided, plain, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        *itertools.product(FAMILIES, ["model", "sequential", "group", "compile"]),
        ("wan2.1-1.3b", "compile a block"),
    ],
)
def test_offloading_and_compiling_change_nothing(stock, name, how):
    pipe, call = stock(name)
    # Tracing a whole model takes seconds, and guided steps are never traced.
    settings = Settings(layers="1-", n_tsg=4 if how == "compile" else None)
    with add_tsg(pipe, SPEC, settings):
        expected = call()
    if how == "group":
        pipe.transformer.enable_group_offload(torch.device("cpu"), num_blocks_per_group=2)
    elif how == "compile":
        pipe.transformer = torch.compile(pipe.transformer, backend="eager")
    elif how == "compile a block":
        pipe.transformer.blocks[2].compile(backend="eager")
    elif how == "sequential":  # what the pipeline's method does, which rejects the CPU as its device
        accelerate.cpu_offload(pipe.transformer, torch.device("cpu"))
    else:
        pipe.enable_model_cpu_offload(device="cpu")
    with add_tsg(pipe, SPEC, settings):
        for _ in range(2 if how == "model" else 1):  # it renews its hooks at the end of a call
            assert (call() - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize(
    ("name", "fps", "seconds"),
    [("wan2.1-1.3b", None, 1), ("cogvideox-2b", None, 2), ("wan2.2-5b", None, 2 / 3), ("wan2.1-1.3b", 4, 4)],
)
def test_seconds_follow_the_models_frame_rate(stock, name, fps, seconds):
    pipe, call = stock(name)
    with add_tsg(pipe, SPEC, fps=fps) as tsg:
        call(num_inference_steps=1)
    assert (tsg.run.grid.frames, float(tsg.run.grid.seconds)) == (5, seconds)


@pytest.mark.parametrize(("name", "limit"), [("wan2.1-1.3b", 512), ("cogvideox-2b", 226)])
def test_the_last_token_before_the_limit_binds_and_the_next_is_refused(stock, name, limit):
    pipe, call = stock(name)
    with add_tsg(pipe, "dog sometime after 0.5") as tsg:
        call("a " * (limit - 2) + "dog runs", num_inference_steps=1)
        assert tsg.run.binding.tokens == {"dog": (limit - 2,)}
        with pytest.raises(TSGError, match=r"cut|limit"):
            call("a " * (limit - 1) + "dog")


@pytest.mark.parametrize(
    ("name", "spec", "changes", "message"),
    [
        ("wan2.2-5b", SPEC, {"width": 48}, "multiple of 32, not 48. Use 32 or 64"),
        ("wan2.1-1.3b", SPEC, {"num_frames": 16}, "4n . 1 frames, not 16. Use 13 or 17"),
        ("wan2.1-1.3b", SPEC, {"num_frames": 1}, "not 1. Use 5"),
        ("cogvideox-2b", SPEC, {"height": 24}, "multiple of 16"),
        ("cogvideox-2b", SPEC, {"num_frames": 13}, "8n . 1 frames, not 13. Use 9 or 17"),
        ("cogvideox-2b", SPEC, {"max_sequence_length": 300}, "max_sequence_length=226"),
        ("cogvideox-2b", SPEC, {"latents": torch.zeros(1, 3, 16, 4, 4)}, "need 5 latent frames"),
        ("wan2.1-1.3b", "horse throughout", {}, "horse"),
        ("wan2.1-1.3b", SPEC, {"negative_prompt": PROMPT}, "equals the prompt"),
        ("wan2.1-1.3b", "G dog & F !dog", {}, "line 1"),
        ("wan2.1-1.3b", "dog sometime after 9s", {}, "line 1"),
        ("wan2.1-1.3b", SPEC, {"prompt": [PROMPT, f"then {PROMPT}"]}, "once for each"),
        ("wan2.1-1.3b", SPEC, {"prompt": None, "prompt_embeds": torch.zeros(1, 512, 32)}, "prompt="),
    ],
)
def test_bad_input_is_refused_before_sampling(stock, name, spec, changes, message):
    pipe, call = stock(name)
    calls = passes(pipe)
    with add_tsg(pipe, spec), pytest.raises(TSGError, match=message):
        call(**changes)
    assert not calls


def test_a_cache_a_second_spec_and_another_pipeline_are_refused(stock):
    pipe, call = stock("wan2.1-1.3b")
    pipe.transformer.enable_cache(diffusers.FirstBlockCacheConfig())
    with add_tsg(pipe, SPEC):
        with pytest.raises(TSGError, match="disable_cache"):
            call()
        with pytest.raises(TSGError, match="already has TSG"):
            add_tsg(pipe, SPEC)
    with pytest.raises(TSGError, match="cannot steer a WanTransformer3DModel"):
        add_tsg(pipe.transformer, SPEC)
