"""Concepts are found on the tokens that ComfyUI really makes."""

import csv
import re

import pytest
import torch

from tsg_bench.comfyui.checkout import REPO

pytestmark = pytest.mark.comfyui

TEMPOCONTROL = REPO.parent / "shared" / "data" / "tempocontrol"


def bound_pieces(rig, prompt, text, clip=None):
    tokens = rig.encode(prompt, text, clip=clip)[0][1]["tsg"].binding.tokens
    pieces = [piece for _, piece in rig.clip.tokenizer.untokenize(rig.clip.tokenize(prompt)["umt5xxl"][0])]
    return {concept: [pieces[index] for index in indices] for concept, indices in tokens.items()}


@pytest.mark.parametrize(
    ("prompt", "text", "expected"),
    [
        ("a (dog:1.2) and a ((cat)), (running:0.8)", "G dog & F cat", {"dog": ["▁dog"], "cat": ["▁cat"]}),
        ("a (red:1.3) car", "F red_car", {"red_car": ["▁red", "▁car"]}),
        ("一只小猫出现在草地上", "F 小猫", {"小猫": ["小猫"]}),
        ("草地上(小猫:1.2)然后鸟", "F 小猫 & F 鸟", {"小猫": ["小猫"], "鸟": ["<0xE9>", "<0xB8>", "<0x9F>"]}),
        ("a cat catches a cat. Cat!", "F cat", {"cat": ["▁cat", "▁cat", "▁Cat"]}),
        ("Cat and cat", 'let second = "cat"@2\nF second', {"second": ["▁cat"]}),
        ("a skateboarder jumps", "F skateboarder", {"skateboarder": ["▁skate", "board", "er"]}),
        (
            "a red car and a car",
            "F red_car & G car",
            {"red_car": ["▁red", "▁car"], "car": ["▁car", "▁car"]},
        ),
        ("green grass, " * 200 + "a cat", "F cat", {"cat": ["▁cat"]}),
    ],
    ids=["weights", "weight-inside", "chinese", "bytes", "repeats", "second", "pieces", "shared", "long"],
)
def test_concepts_bind_and_steer(rig, prompt, text, expected):
    assert bound_pieces(rig, prompt, text) == expected
    positive = rig.encode(prompt, text)
    assert torch.equal(positive[0][0], rig.plain(prompt)[0][0])
    assert not torch.equal(
        *(rig.sample(model, positive=positive, steps=1) for model in (rig.patch(), rig.model()))
    )


def test_a_tokenizer_that_another_pack_has_wrapped(rig):
    class Wrapper:
        def __init__(self, inner):
            self._inner = inner

        def tokenize_with_weights(self, text, *args, **keywords):
            return self._inner.tokenize_with_weights(text, *args, **keywords)

    clip = rig.clip.clone()
    clip.tokenizer = Wrapper(Wrapper(clip.tokenizer))
    assert bound_pieces(rig, "a dog", "G dog", clip) == {"dog": ["▁dog"]}


def test_a_text_encoder_of_another_kind(rig):
    from comfy.sdxl_clip import SDXLTokenizer

    clip = rig.clip.clone()
    clip.tokenizer = SDXLTokenizer()
    with pytest.raises(ValueError, match=r"cannot find words.*umt5_xxl"):
        rig.encode(clip=clip)


def test_the_demo_says_which_words_it_reads(rig):
    with pytest.raises(ValueError, match=r"reads only.*red, green"):
        rig.encode(clip=rig.comfy.call("TSGDemoLoader")[1])


@pytest.mark.skipif(not TEMPOCONTROL.is_dir(), reason="TempoControl's prompts are not beside the repository")
def test_tempocontrol_prompts_bind_exactly_with_the_real_t5_tokenizer(rig):
    rows = []
    for name in ("one_object.csv", "two_objects.csv"):
        with (TEMPOCONTROL / name).open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    assert len(rows) == 162
    clip = rig.comfy.one("TinyCLIP", type="mochi")  # The stock T5, in every version of ComfyUI.
    t5 = getattr(clip.tokenizer, clip.tokenizer.clip).tokenizer
    assert len(t5) == 32100
    for row in rows:
        prompt = row["prompt"]
        concepts = [row[column] for column in ("temp_object", "static_object") if column in row]
        text = "\n".join(f'F "{concept}"' for concept in concepts)
        tokens = rig.encode(prompt, text, clip=clip)[0][1]["tsg"].binding.tokens
        # The expected tokens come from the tokenizer's own character offsets, which binding never sees.
        encoded = t5(prompt, return_offsets_mapping=True)
        for concept, found in zip(concepts, tokens.values(), strict=True):
            spans = [match.span() for match in re.finditer(rf"\b{re.escape(concept)}\b", prompt, re.I)]
            expected = [
                index
                for index, (start, end) in enumerate(encoded["offset_mapping"])
                if encoded.tokens()[index] != "▁"
                and any(start < stop and end > begin for begin, stop in spans)
            ]
            assert list(found) == expected != [], (prompt, concept)
