"""Planned mode keeps the kernel, the cache and the compiled code that the user chose."""

import functools
import sys
import types

import pytest
import torch
from support.comfy_graphs import Rig, close
from support.kernels import FastKernel

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]
SIGMAS = torch.linspace(1, 0, 11).tolist()
CACHE = {"reuse_threshold": 1e9, "start_percent": 0.0, "end_percent": 1.0, "verbose": False}


class WanRig(Rig):
    """With the calls of the other families' rigs."""

    def __init__(self, comfy):
        super().__init__(comfy)
        self.model = super().model()

    def patch(self, model=None, **settings):
        return super().patch(model or self.model, **settings)

    def sample(self, model, sigmas=(1.0, 0.9, 0.5, 0.0)):
        guider = self.comfy.one("BasicGuider", model=model, conditioning=self.positive)
        return [self.sample_custom(guider, torch.tensor(sigmas))]


@pytest.fixture(params=["wan", "ltx", "minimax"])
def rig(request, comfy):
    return WanRig(comfy) if request.param == "wan" else request.getfixturevalue(request.param)


def counting_passes(model):
    """A clone, and the noise level of each pass that no cache answered."""
    levels = []

    def note(executor, x, timestep, *args, **keywords):
        levels.append(timestep)
        return executor(x, timestep, *args, **keywords)

    model = model.clone()
    model.add_wrapper_with_key("diffusion_model", "count", note)
    return model, levels


def test_the_chosen_kernel_answers_every_query_of_a_steered_step(rig, monkeypatch):
    def queries(patch, steps):
        kernel = FastKernel()
        rig.sample(patch(kernel.chosen_for(rig.model)), sigmas=SIGMAS[: steps + 1])
        return kernel.queries

    def planned(model):
        return rig.patch(model, mode="planned")

    monkeypatch.setattr(rig.comfy.module("tsg_core.steering.planned"), "scaled_dot_product_attention", None)
    # The first two steps also measure attention, with a few more queries.
    assert (
        queries(planned, 3) - queries(planned, 2) == queries(lambda m: m, 3) - queries(lambda m: m, 2) != {}
    )


def test_the_kernel_that_a_checkpoint_prefers_is_not_set_aside(rig, monkeypatch):
    """Newer ComfyUIs keep it on each attention module, and use it only where no override is set."""
    expected = rig.sample(rig.patch(mode="planned"))
    network, kernel, overridden = rig.model.model.diffusion_model, FastKernel(), set()

    def note(name, module, args, keywords):
        if "optimized_attention_override" in keywords.get("transformer_options", {}):
            overridden.add(name)

    hooks = []
    for name, module in network.named_modules():
        if name.rpartition(".")[2].endswith(("attn", "attn1", "attn2")):
            monkeypatch.setattr(
                module, "comfy_attention", types.SimpleNamespace(function=kernel), raising=False
            )
            hooks.append(module.register_forward_pre_hook(functools.partial(note, name), with_kwargs=True))
    try:
        found = rig.sample(rig.patch(mode="planned"))
    finally:
        for hook in hooks:
            hook.remove()
    assert kernel.queries and not overridden and all(map(close, found, expected))


def test_minimax_says_when_a_checkpoints_sparse_kernel_cannot_serve(minimax, monkeypatch):
    sparse = types.SimpleNamespace(method="comfy_kitchen_sol", function=lambda *a, **k: pytest.fail("called"))
    for block in minimax.model.model.diffusion_model.blocks:
        monkeypatch.setattr(block.attn, "comfy_attention", sparse, raising=False)
    record = minimax.record(minimax.sample(minimax.patch(mode="planned"))[0])
    assert record.warn and "prefers a sparse attention kernel" in record.summary


@pytest.mark.parametrize("name", ["EasyCache", "LazyCache"])
@pytest.mark.parametrize("tsg_first", [True, False])
@pytest.mark.parametrize("mode", ["planned", "direct"])
def test_a_cache_skips_as_many_steered_steps_as_unsteered_ones(rig, name, tsg_first, mode):
    def cached(model):
        return rig.comfy.one(name, model=model, **CACHE)

    stock, expected = counting_passes(cached(rig.model))
    rig.sample(stock, sigmas=SIGMAS)
    patch = functools.partial(rig.patch, mode=mode, **{"n_tsg": 10} if mode == "direct" else {})
    steered = cached(patch()) if tsg_first else patch(cached(rig.model))
    model, found = counting_passes(steered)
    record = rig.record(rig.sample(model, sigmas=SIGMAS)[0])
    assert len(found) == len(expected) < 5
    assert record.steered_steps == 10 and not record.warn


def test_a_cache_computes_afresh_when_steering_ends_and_then_goes_on_skipping(rig):
    model, levels = counting_passes(
        rig.comfy.one("EasyCache", model=rig.patch(mode="planned", n_tsg=5), **CACHE)
    )
    rig.sample(model, sigmas=SIGMAS)
    shares = [round(float(level.max() / levels[0].max()), 1) for level in levels]
    assert shares == [1.0, 0.9, 0.5]


@pytest.mark.parametrize("whole", [True, False], ids=["model", "blocks"])
def test_compiled_code_runs_in_steered_steps(rig, whole, monkeypatch):
    from comfy.ldm.modules.attention import attention_pytorch
    from comfy_api.torch_helpers import set_torch_compile_wrapper

    graphs, runs = [], []

    def backend(graph, inputs, **_):  # Traces as inductor does, without needing a C++ compiler.
        graphs.append(graph)
        return lambda *args: runs.append(graph) or graph(*args)

    network = rig.model.model.diffusion_model
    blocks = "blocks" if hasattr(network, "blocks") else "transformer_blocks"
    keys = ["diffusion_model"] if whole else [f"diffusion_model.{blocks}.{index}" for index in range(2)]
    expected = rig.sample(rig.patch(mode="planned"))
    # As ComfyUI's node does, it ignores the options, and so would any override in them.
    options = {
        "guard_filter_fn": lambda guards: ["transformer_options" not in guard.name for guard in guards]
    }
    model = rig.model.clone()
    # The attention that cards use. The CPU default breaks the trace into many slow pieces.
    for module in ("wan.model", "minimax.model", "modules.attention"):
        if loaded := sys.modules.get(f"comfy.ldm.{module}"):
            monkeypatch.setattr(loaded, "optimized_attention", attention_pytorch)
    torch.compiler.reset()
    try:
        set_torch_compile_wrapper(model, backend=backend, keys=keys, options=options)
        rig.sample(model, sigmas=(1.0, 0.0))
        assert all(map(close, rig.sample(rig.patch(model, mode="planned")), expected))
        traced = len(graphs)
        runs.clear()
        assert all(map(close, rig.sample(rig.patch(model, mode="planned")), expected))
        assert len(graphs) == traced and len(runs) >= 3 * 2  # in each block of each step
    finally:
        torch.compiler.reset()


def test_a_model_compiled_as_one_graph_is_steered_uncompiled_and_says_so(comfy):
    from comfy_api.torch_helpers import set_torch_compile_wrapper

    rig = WanRig(comfy)
    model = rig.model.clone()
    set_torch_compile_wrapper(model, backend="eager", fullgraph=True)
    (found,), (expected,) = (rig.sample(rig.patch(each, mode="planned")) for each in (rig.model, model))
    assert close(found, expected) and "Turn fullgraph off" in rig.record(expected).summary
