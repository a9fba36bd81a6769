"""Context windows, and a slow twin of planned mode that knows nothing of them or of the adapters."""

import torch
from support.kernels import planned_attention

# It leaves the plan no choice, so that every step has the same bias.
SPEC = "dog only 0-0.75s\ncat only 1.25-1.75s"
ALL = 99  # steps


def windowed(comfy, model, frames=4, overlap=1, schedule="standard_static", **inputs):
    """`frames` and `overlap` count latent frames."""
    usual = {
        "context_stride": 1,
        "closed_loop": False,
        "fuse_method": "pyramid",
        "dim": 2,
        "freenoise": False,
    }
    inputs |= {"context_length": frames, "context_overlap": overlap, "context_schedule": schedule}
    return comfy.one("ContextWindowsManual", model=model, **usual | inputs)


def key_bias(record, keys):
    """[frames, keys]: the bias that a run reports for each concept, on the words that it says it covers."""
    bias = torch.zeros(record.grid.frames, keys)
    for name, row in zip(record.traces.concepts, record.traces.bias[0], strict=True):
        bias[:, list(record.binding.cover(name).tokens)] = row[:, None].clamp(max=0)
        bias[:, list(record.binding.tokens[name])] = row[:, None]
    return bias


def sound_bias(bias, times, rate, tokens, soft=True):
    """[tokens, keys] from [frames, keys]. With `soft`, an open key is -1 within 0.08 s of being hidden."""
    reach = round(rate * 0.08) * soft
    seconds = (torch.arange(tokens)[:, None] + torch.arange(-reach, reach + 1)).clamp(min=0) / rate
    near = bias[(seconds[..., None] + 1e-4 - times).abs().argmin(-1)]
    return near[:, reach].minimum(near.amin(1).clamp(min=-1))


def text_finder(model):
    """Tells Wan's attention to its text. A model that reads an image does so first, with the same queries."""
    reads_image, seen = hasattr(model.model.diffusion_model.blocks[0].cross_attn, "k_img"), {}

    def reads_text(q, k):
        is_first, seen["q"] = q is not seen.get("q"), q
        return k.shape[1] == 512 and not (reads_image and is_first)

    return reads_text


def wan_twin(model, positive, bias, cfg, references=0):
    """A clone that adds `bias` to a full attention matrix. It tells a pass's frames by their content.

    The latent's first `references` frames, and any tokens before the latent's, are left alone.
    """
    now, reads_text = {}, text_finder(model)
    rows = torch.cat([torch.zeros(references, bias.shape[1]), bias])

    def note_latent(executor, x, *args):
        now["latent"] = x
        return executor(x, *args)

    def note_pass(executor, x, timestep, context, *args, **keywords):
        whole, shown = now["latent"][0].movedim(1, 0).flatten(1), x[0, :16].movedim(1, 0).flatten(1)
        per_frame = x.shape[-1] * x.shape[-2] // 4
        now["mask"] = rows[torch.cdist(shown, whole).argmin(1).cpu()].repeat_interleave(per_frame, 0)
        now["positive"] = torch.tensor(
            [float(torch.equal(text.cpu(), positive[0][0][0])) for text in context]
        )
        return executor(x, timestep, context, *args, **keywords)

    def override(kernel, q, k, v, heads, **keywords):
        if not reads_text(q, k):
            return kernel(q, k, v, heads, **keywords)
        mask = torch.nn.functional.pad(now["mask"], (0, 0, q.shape[1] - len(now["mask"]), 0))
        return planned_attention(q, k, v, heads, now["positive"][:, None, None] * mask, cfg)

    model = model.clone()
    model.add_wrapper_with_key("predict_noise", "twin", note_latent)
    model.add_wrapper_with_key("diffusion_model", "twin", note_pass)
    model.model_options["transformer_options"]["optimized_attention_override"] = override
    return model


def assert_planned_as_the_twin(rig, model, inputs, references=0):
    """It needs the fixture even_boost."""
    steered = rig.sample(rig.patch(model, mode="planned", n_tsg=ALL), **inputs)
    record = rig.record(steered)
    twin = rig.sample(
        wan_twin(model, inputs["positive"], key_bias(record, 512), inputs.get("cfg", 5.0), references),
        **inputs,
    )
    effect = torch.dist(twin, rig.sample(model, **inputs))
    assert effect > 1e-3 * twin.norm() and torch.dist(steered, twin) < 0.01 * effect
    assert record.steered_steps == 4 and not record.warn
