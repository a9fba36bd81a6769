"""Timed sentences, word forms and traps on TSG Text Encode."""

import logging
import re
from urllib.parse import unquote

import pytest
import torch

from tsg_core.steering.settings import MODES

pytestmark = pytest.mark.comfyui

SPEC = "0-0.5s: a dog (brown:2) runs\n0.5-1s: 小猫跳起来，然后坐下"
ENCODED = r"A park. a dog \(brown:2\) runs. 小猫跳起来，然后坐下。"


def test_sentences_are_added_as_text_and_bound_exactly(rig, caplog):
    with caplog.at_level(logging.INFO):
        ((embedding, extras),) = rig.encode("A park", SPEC)
    assert f"Encoded: {ENCODED}" in caplog.text
    assert torch.equal(embedding, rig.plain(ENCODED)[0][0])
    pieces = [piece for _, piece in rig.clip.tokenizer.untokenize(rig.clip.tokenize(ENCODED)["umt5xxl"][0])]
    spelt = [
        "".join(pieces[i] for i in own).replace("▁", "") for own in extras["tsg"].binding.tokens.values()
    ]
    decoded = [re.sub("<0x(..)>", lambda byte: f"%{byte[1]}", text) for text in spelt]
    assert list(map(unquote, decoded)) == ["adog(brown:2)runs", "小猫跳起来，然后坐下"]


@pytest.mark.parametrize("mode", MODES)
def test_sentences_steer_with_an_empty_prompt(rig, mode):
    positive = rig.encode("", SPEC)
    steered, plain = (rig.sample(m, positive=positive, steps=1) for m in (rig.patch(mode=mode), rig.model()))
    assert not torch.equal(steered, plain)


def test_a_sentence_past_the_models_limit_is_an_error(rig):
    with pytest.raises(ValueError, match=r"limit is 511.*would be cut off"):
        rig.encode("green grass, " * 200, SPEC)


@pytest.mark.parametrize(
    ("prompt", "text", "level", "says"),
    [
        ("two candles", "candle throughout", logging.INFO, 'lacks candle, so "candles" is steered'),
        ("a horse", "horse", logging.WARNING, "Try `horse throughout`"),
        ("0-1s: a horse runs", "horse throughout", logging.WARNING, "Pass it through Temporal Spec"),
    ],
)
def test_the_node_says_what_it_took_and_what_may_not_be_meant(rig, caplog, prompt, text, level, says):
    with caplog.at_level(logging.INFO):
        rig.encode(prompt, text)
    assert [record.levelno for record in caplog.records if says in record.getMessage()] == [level]


def test_what_must_never_show_need_not_be_in_the_prompt(rig, caplog):
    positive = rig.encode("a dog", "dog appears at 0.5s\nnever subtitles")
    assert list(positive[0][1]["tsg"].binding.tokens) == ["dog"]
    assert "does not name subtitles, so only the checker" in caplog.text
    alone = rig.encode("a dog", "never subtitles")
    steered, plain = (
        rig.sample(m, positive=alone, steps=1) for m in (rig.patch(mode="planned"), rig.model())
    )
    assert torch.equal(steered, plain)
    with pytest.raises(ValueError, match="not in the prompt"):
        rig.encode("a dog", "no cat before 0.5s")
