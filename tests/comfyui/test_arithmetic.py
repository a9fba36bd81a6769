"""The two conditional passes differ by the bias alone, whatever rounds the others."""

import json

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

pytestmark = pytest.mark.comfyui


@pytest.fixture
def residual(rig, monkeypatch):
    """The steered pass less the conditional one, in a model's first step."""
    steering, found = rig.comfy.module("tsg_core.steering.run").Steering, []
    fuse = steering.fuse

    def note(self, guided, cond, uncond, steered, cfg):
        found.append(steered - cond)
        return fuse(self, guided, cond, uncond, steered, cfg)

    monkeypatch.setattr(steering, "fuse", note)

    def of(model):
        of.record = rig.record(rig.sample(rig.patch(model), steps=1))
        return found[-1]

    return of


def cosine(a, b):
    return float(torch.cosine_similarity(a.flatten(), b.flatten(), dim=0))


def save_scaled_fp8(folder):
    """In the layout of the official fp8_scaled files."""
    with safe_open(folder / "tiny_t2v.safetensors", "pt") as file:
        weights, metadata = {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118
    layers = [key[:-7] for key, value in weights.items() if key.startswith("blocks.") and value.ndim == 2]
    for layer in layers:
        scale = weights[f"{layer}.weight"].abs().max() / 448
        weights[f"{layer}.weight"] = (weights[f"{layer}.weight"] / scale).to(torch.float8_e4m3fn)
        weights[f"{layer}.weight_scale"] = scale
    formats = {"layers": {layer: {"format": "float8_e4m3fn"} for layer in layers}}
    save_file(
        weights,
        folder / "tiny_scaled.safetensors",
        metadata | {"_quantization_metadata": json.dumps(formats)},
    )


@pytest.mark.parametrize(("kind", "dtype"), [("scaled", "default"), ("t2v", "fp8_e4m3fn_fast")])
def test_fp8_matrix_products_steer_as_fp8_weights_alone_do(rig, residual, monkeypatch, kind, dtype):
    save_scaled_fp8(rig.comfy.base / "models" / "diffusion_models")
    weights_only = rig.model(kind, dtype)
    monkeypatch.setattr("comfy.model_management.supports_fp8_compute", lambda device=None: True)
    products = rig.model(kind, dtype)
    stock = rig.sample(products, steps=1)
    assert not torch.allclose(stock, rig.sample(weights_only, steps=1), atol=1e-2)
    assert cosine(residual(products), residual(weights_only)) > 0.999
    assert torch.equal(rig.sample(products, steps=1), stock)


def rounded(x):
    step = x.abs().amax() / 7
    return (x / step).round() * step


def overridden(rig, override):
    model = rig.model()
    model.model_options["transformer_options"]["optimized_attention_override"] = override
    return model


def test_an_override_that_can_be_exact_is_asked_to_be(rig, residual):
    def sage(kernel, q, k, *args, **keywords):
        exact = keywords.get("low_precision_attention") is False
        return kernel(q, k, *args, **keywords) if exact else kernel(rounded(q), rounded(k), *args, **keywords)

    assert cosine(residual(overridden(rig, sage)), residual(rig.model())) > 0.999
    assert not residual.record.warn


def test_an_override_that_rounds_the_text_call_serves_neither_pass(rig, residual):
    def text_only(kernel, q, k, *args, **keywords):
        return kernel(q, rounded(k) if k.shape[1] == 512 else k, *args, **keywords)

    assert cosine(residual(overridden(rig, text_only)), residual(rig.model())) > 0.999


def test_an_override_that_always_rounds_gets_a_warning(rig, residual):
    model = overridden(rig, lambda kernel, q, k, v, *args, **kw: kernel(q, k, rounded(v), *args, **kw))
    residual(model)
    assert residual.record.warn and "approximate attention" in residual.record.summary
    assert not rig.record(rig.sample(rig.patch(model, mode="direct"), steps=1)).warn


def test_int8_attention_sits_out_both_passes(rig, residual):
    def int8(kernel, q, k, *args, **keywords):
        return kernel(rounded(q), rounded(k), *args, **keywords)

    int8.container_function = lambda *args, **keywords: pytest.fail("Wan passes no containers")
    model = overridden(rig, int8)
    assert cosine(residual(model), residual(rig.model())) > 0.999
