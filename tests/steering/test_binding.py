import csv
import re
from pathlib import Path

import pytest

from tsg_core import Spec, TSGError
from tsg_core.steering.binding import bind

ROOT = Path(__file__).parents[2]
PROMPTS = ROOT.parent / "shared" / "data" / "tempocontrol"


def tokens(words, pieces, **keywords):
    return bind(Spec.parse(f"let it = {words}\nG it"), pieces.split(), **keywords).tokens["it"]


@pytest.mark.parametrize(
    ("words", "pieces", "expected"),
    [
        ('"cat"', "▁A ▁Cat ▁cat ches ▁a ▁bob cat , ▁a ▁CAT . </s> <pad>", (1, 9)),
        ('"cat"', "▁the ▁cat ' s ▁bowl", (1,)),
        ('"cat"', "▁cat </s> s", (0,)),
        ('"zebra"', "▁a ▁ ze bra ▁ . </s>", (2, 3)),
        ('"red car"', "▁red ▁ ▁car ▁and ▁red ▁bus", (0, 2)),
        ('"t-shirt"', "▁t ▁ - ▁shirt", (0, 2, 3)),
        ('"dog"@2', "▁dog ▁dog s ▁dog ▁dog", (3,)),
        ('"sits", "seated"', "▁seated , ▁sit s", (0, 2, 3)),
        ('"STRASSE"', "▁Stra ß e", (0, 1, 2)),
        ('"кот"', "▁Кот ▁кот ёнок", (0,)),
        ('"cafe\u0301"', "▁cafe ▁caf é", (1, 2)),
        ('"ｃａｔ"', "▁cat", (0,)),
        ('"dog’s"', "▁dog ' s", (0, 1, 2)),
        ('"猫"', "▁ 一只 猫 和 狗 , 小猫", (2, 6)),
        ('"红色的车"', "▁ 红色 ▁ 的 车", (1, 3, 4)),
        ('"cat"', "▁ 一只 cat 在", (2,)),
        ('"猫"', "▁ <0xE7> <0x8B> <0x97> <0xE7> <0x8C> <0xAB> </s>", (4, 5, 6)),
        ('"고양이"', "▁고양 이가", (0, 1)),
        ('"कम"', "▁कम ी ▁कम", (2,)),
        ('"cat"', "▁cat <unk> ▁dog", (0,)),
        ('"2 dogs"', "▁12 ▁dogs ▁2 ▁dogs", (2, 3)),
        ('"a+b (c)"', "▁a + b ▁( c )", (0, 1, 2, 3, 4, 5)),
    ],
)
def test_tokens(words, pieces, expected):
    assert tokens(words, pieces) == expected


def test_two_concepts_may_share_a_word():
    binding = bind(Spec.parse('"red light" then "green light"'), ["▁red", "▁light", "▁green", "▁light"])
    assert binding.tokens == {"red light": (0, 1), "green light": (2, 3)}
    assert bind(Spec.parse("G red_light & G light"), ["▁red", "▁light"]).tokens["light"] == (1,)


def test_a_prompt_may_be_longer_than_512_tokens():
    assert tokens('"cat"', "▁very " * 700 + "▁cat") == (700,)


def test_the_prompt_tells_what_unknown_tokens_stand_for():
    assert tokens('"piñata"', "▁a ▁pi <unk> at a </s>", prompt="a (piñata:1.2)") == (1, 2, 3, 4)
    assert tokens('"pi"', "▁pi <unk> at a ▁pi <unk>", prompt="piñata pi🙂") == (4,)
    with pytest.raises(TSGError, match="not in the prompt"):
        tokens('"piñata"', "▁pi <unk> at a", prompt="piśata")


@pytest.mark.parametrize(
    ("words", "pieces", "keywords", "message"),
    [
        ('"kitten"', "▁a ▁kitt y", {}, 'Did you mean "kitty".*"kitty" in its `let` line'),
        ('"upright person"', "▁a ▁person ▁stands", {}, 'Did you mean.*"person"'),
        ('"小狗"', "▁ 一只 狗 在 跑", {}, "Did you mean.*狗"),
        ('"cat"', "", {}, "not in the prompt"),
        ('"cat"@3', "▁cat ▁cat", {}, "occurrence 3.*only 2"),
        ('"cat"', "▁a ▁b ▁cat", {"limit": 2}, "cut off.*token 3.*first 2"),
        ('"zebra"', "▁a ▁ze bra", {"limit": 2}, "cut off"),
        ('"cat"@2', "▁cat ▁b ▁cat", {"limit": 2}, "cut off"),
        ('"猫"', "▁ <unk> </s>", {"prompt": "一只猫"}, "no tokens for"),
        ('"猫"', "▁ <unk> </s>", {}, "no tokens for"),
    ],
)
def test_errors(words, pieces, keywords, message):
    with pytest.raises(TSGError, match=message):
        tokens(words, pieces, **keywords)


def test_every_missing_concept_is_named_at_once():
    with pytest.raises(TSGError, match=r"(?s)concept dog.*concept cat"):
        bind(Spec.parse("dog then cat"), ["▁bird"])
    with pytest.raises(TSGError, match="nothing to steer"):
        bind(Spec.parse("true"), ["▁bird"])


def test_the_description_counts_words_and_names_phrases_that_bound_nothing():
    spec = Spec.parse('let up = "stands", "rises"\nG up')
    binding = bind(spec, ["▁Stands", "▁stands", "▁stands", "▁rises"], limit=3)
    assert binding.tokens == {"up": (0, 1, 2)}
    assert binding.describe() == 'up = "Stands", "stands" x2 but not "rises", which the model does not see'


@pytest.mark.comfyui
@pytest.mark.skipif(not PROMPTS.is_dir(), reason="needs TempoControl's prompts")
def test_all_tempocontrol_prompts_bind_to_exactly_their_tokens(t5):
    rows = [
        row
        for name in ("one_object.csv", "two_objects.csv")
        for row in csv.DictReader((PROMPTS / name).read_text(encoding="utf-8-sig").splitlines())
    ]
    assert len(rows) == 162
    for row in rows:
        prompt, encoded = row["prompt"], t5.encode(row["prompt"])
        pieces = [t5.id_to_token(token) for token in encoded.ids]
        names = [row[column] for column in ("temp_object", "static_object") if column in row]
        binding = bind(Spec.parse("\n".join(f'F "{name}"' for name in names)), pieces, prompt)
        for name in names:
            # The tokenizer's own offsets, which ComfyUI does not pass on, are the independent answer.
            spans = [match.span() for match in re.finditer(rf"\b{re.escape(name)}\b", prompt, re.IGNORECASE)]
            expected = [
                index
                for index, (start, stop) in enumerate(encoded.offsets)
                if pieces[index] != "▁" and any(start < last and first < stop for first, last in spans)
            ]
            assert list(binding.tokens[name]) == expected, prompt


@pytest.mark.comfyui
def test_real_t5_with_characters_that_it_lacks(t5):
    prompt = "A Piñata {and} a señor 🙂 near a cat"
    pieces = [t5.id_to_token(token) for token in t5.encode(prompt).ids]
    assert "<unk>" in pieces
    assert bind(Spec.parse("piñata then cat"), pieces, prompt).words == {
        "piñata": ("Piñata",),
        "cat": ("cat",),
    }
