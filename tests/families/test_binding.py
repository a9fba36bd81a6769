"""Each concept's keys are the rows of the encoder's output that its tokens made."""

import copy

import pytest
import torch
from safetensors.torch import save_file
from support import av_models

pytestmark = pytest.mark.comfyui
PROMPT = "a dog runs, and a cat sleeps"


def timed(comfy, model, text="dog then cat"):
    return comfy.one("TSGTemporalSpec", text=text, length=56, fps=24.0, model=model)


def keys_of(conditioning):
    return conditioning[0][1]["tsg"].binding.tokens


def first_difference(one, other):
    """The encoders are causal, so changing a word changes its own key first."""
    count = min(one[0][0].shape[1], other[0][0].shape[1])
    return int(((one[0][0][0, :count] - other[0][0][0, :count]).abs().amax(1) > 1e-4).nonzero()[0])


@pytest.mark.parametrize("filler", [0, 1100], ids=["padded", "too long for padding"])
def test_ltx_keys_leave_out_the_left_padding(ltx_host, filler):
    clip, prompt = av_models.ltx_clip(), PROMPT + " now" * filler
    bound = ltx_host.one("TSGTextEncode", clip=clip, prompt=prompt, spec=timed(ltx_host, "ltx"))
    stock = ltx_host.one("CLIPTextEncode", clip=clip, text=prompt)
    assert torch.equal(bound[0][0], stock[0][0])
    for word in ("dog", "cat"):
        changed = ltx_host.one("CLIPTextEncode", clip=clip, text=prompt.replace(word, "bird"))
        assert keys_of(bound)[word] == (first_difference(stock, changed),)
    assert keys_of(bound)["dog"] == (2,)


def test_ltx_connector_keeps_each_token_in_its_place(ltx_host):
    """With its attention's output zeroed, key i depends on token i alone."""
    connector = copy.deepcopy(av_models.ltx().model.diffusion_model.video_embeddings_connector)
    for parameter in connector.transformer_1d_blocks[0].attn1.to_out.parameters():
        parameter.data.zero_()
    text = torch.randn(2, 1, 32).expand(2, 9, 32)[:1].repeat(2, 1, 1)
    text[1, 4] += 1
    with torch.inference_mode():
        keys = connector(text)[0]
    assert keys.shape[1] == 1024
    assert ((keys[0] - keys[1]).abs().amax(1) > 1e-4).nonzero().tolist() == [[4]]


def test_ltx_keys_count_from_the_front_when_the_encoder_holds_the_connector(ltx_host, monkeypatch):
    clip, network = av_models.ltx_clip("2.0"), av_models.ltx("2.0").model.diffusion_model
    arguments = {"clip": clip, "prompt": PROMPT, "spec": timed(ltx_host, "ltx")}
    short = ltx_host.one("TSGTextEncode", **arguments)
    monkeypatch.setattr(clip.cond_stage_model, "compat_mode", True)
    for name in ("video_embeddings_connector", "audio_embeddings_connector"):
        monkeypatch.setitem(vars(clip.cond_stage_model), name, getattr(network, name))
    filled = ltx_host.one("TSGTextEncode", **arguments)
    assert filled[0][0].shape[1] == 1024
    assert keys_of(filled) == keys_of(short)


def test_ltx_refuses_an_encoder_that_keeps_its_left_padding(ltx_host, monkeypatch):
    clip = av_models.ltx_clip()
    kept = [[torch.zeros(1, 1024, 48), {"attention_mask": torch.ones(1, 1024)}]]
    monkeypatch.setattr(clip, "encode_from_tokens_scheduled", lambda _: kept)
    with pytest.raises(Exception, match="cannot tell which of the 1024 keys"):
        ltx_host.one("TSGTextEncode", clip=clip, prompt=PROMPT, spec=timed(ltx_host, "ltx"))


@pytest.mark.parametrize("inputs", ["text", "keyframes", "references"])
def test_minimax_keys_follow_the_images(minimax_host, minimax, inputs):
    clip, prompt = av_models.minimax_clip(), "a picture of a cat"
    spec = timed(minimax_host, "minimax-h3", "picture then cat")
    bound = minimax.encode(minimax_host.one("TSGAttachSpec", clip=clip, spec=spec), prompt, inputs)[0]
    stock = minimax.encode(clip, prompt, inputs)[0]
    changed = minimax.encode(clip, "a drawing of a cat", inputs)[0]
    assert torch.equal(bound[0][0], stock[0][0])
    # The label "<Picture 1>" is not the concept.
    assert keys_of(bound) == {
        "picture": (first_difference(stock, changed),),
        "cat": (stock[0][0].shape[1] - 1,),
    }


@pytest.mark.parametrize("word", ["Dog", "café", "猫", "🦒", "鼹鼠", "кошка", "hippopotamus"])
def test_minimax_binds_byte_level_tokens(minimax_host, word):
    clip = av_models.minimax_clip()
    spec = timed(minimax_host, "minimax-h3", f'let it = "{word}"\nit throughout')
    prompt = f"first\n\nthe {word} runs"
    keys = keys_of(minimax_host.one("TSGTextEncode", clip=clip, prompt=prompt, spec=spec))["it"]
    ids = [id_ for id_, _ in clip.tokenize(prompt)["qwen3vl_32b"][0]]
    assert clip.tokenizer.decode([ids[key] for key in keys]).strip() == word


def test_minimax_attached_spec_survives_a_clone_and_leaves_the_loaders_clip_alone(minimax_host):
    clip = av_models.minimax_clip()
    attached = minimax_host.one("TSGAttachSpec", clip=clip, spec=timed(minimax_host, "minimax-h3"))
    assert keys_of(minimax_host.one("CLIPTextEncode", clip=attached.clone(), text=PROMPT))["dog"] == (1,)
    assert "tsg" not in minimax_host.one("CLIPTextEncode", clip=clip, text=PROMPT)[0][1]
    with pytest.raises(
        Exception, match=r"(?s)dog is not in the prompt.*only to the node that encodes the pos"
    ):
        minimax_host.one("CLIPTextEncode", clip=attached, text="blurry")


@pytest.mark.parametrize("change", ["append", "drop", "rebuild"])
def test_minimax_refuses_tokens_that_a_node_has_changed(minimax_host, change):
    spec = timed(minimax_host, "minimax-h3")
    attached = minimax_host.one("TSGAttachSpec", clip=av_models.minimax_clip(), spec=spec)
    tokens = attached.tokenize(PROMPT)
    (row,) = tokens["qwen3vl_32b"]
    row[:] = {"append": [*row, row[0]], "drop": row[1:], "rebuild": row}[change]
    with torch.inference_mode(), pytest.raises(Exception, match=r"cannot (tell which|find the spec's words)"):
        attached.encode_from_tokens_scheduled(dict(tokens) if change == "rebuild" else tokens)


def test_minimax_covers_a_concepts_whole_phrase(minimax_host):
    spec = timed(minimax_host, "minimax-h3", "cat only in the last second")
    prompt = "A sunny café. A ginger cat walks in. Rain falls."
    encoded = minimax_host.one("TSGTextEncode", clip=av_models.minimax_clip(), prompt=prompt, spec=spec)
    cover = encoded[0][1]["tsg"].binding.cover("cat")
    ids = [id_ for id_, _ in av_models.minimax_clip().tokenize(prompt)["qwen3vl_32b"][0]]
    assert cover.texts == ("A ginger cat walks in",)
    assert (
        av_models.minimax_clip().tokenizer.decode([ids[key] for key in cover.tokens])
        == " A ginger cat walks in"
    )


@pytest.mark.parametrize("inputs", ["text", "keyframes"])
def test_minimax_binds_past_a_prompt_embedding(minimax_host, minimax, inputs, tmp_path, monkeypatch):
    clip = av_models.minimax_clip()
    save_file({"qwen3vl_32b": torch.ones(3, av_models.H3["text_dim"])}, tmp_path / "style.safetensors")
    monkeypatch.setattr(clip.tokenizer.qwen3vl_32b, "embedding_directory", [str(tmp_path)])
    attached = minimax_host.one("TSGAttachSpec", clip=clip, spec=timed(minimax_host, "minimax-h3"))
    prompt = "a dog runs, embedding:style and a cat sleeps"
    bound, other = (
        minimax.encode(c, p, inputs)[0]
        for c, p in ((attached, prompt), (clip, prompt.replace("cat", "bird")))
    )
    assert keys_of(bound)["cat"] == (first_difference(bound, other),)
    # Three of nine are the embedding's. ComfyUI 0.30 reads its name as words.
    reads_it = any(torch.is_tensor(token[0]) for token in clip.tokenize(prompt)["qwen3vl_32b"][0])
    assert keys_of(bound)["cat"][0] - keys_of(bound)["dog"][0] == (9 if reads_it else 8)
