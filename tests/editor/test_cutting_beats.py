"""Splitting, merging and swapping beats, in each layout and in the spec's own sentences."""

import pytest
from support.editor import changed, edit, fixes, view

from tsg_core.editor.requests import answer_edit
from tsg_core.errors import TSGError
from tsg_core.language.beats.layouts import LAYOUTS
from tsg_core.language.beats.reader import read_prompt
from tsg_core.language.dialogue import dialogue_in


def cut(prompt, action, bar, **fields):
    gesture = {"action": action, "bar": bar, **fields}
    reply = answer_edit({"text": "", "prompt": prompt, "length": 81, "fps": 16, "gesture": gesture})
    return changed(prompt, reply["promptChanges"])


def beats(prompt):
    shown = view("", prompt=prompt)
    return [(shown["lanes"][bar["lane"]]["name"], bar["first"], bar["last"]) for bar in shown["bars"]]


@pytest.mark.parametrize("prompt", [layout.example for layout in LAYOUTS])
def test_every_layout_is_split_merged_and_swapped(prompt):
    (runs, _, edge), (jumps, _, _) = before = beats(prompt)
    halves = cut(prompt, "split", 1, frame=16)
    assert beats(halves) == [(runs, 0, edge), (jumps, edge, 16), (jumps, 16, 20)]
    assert beats(cut(halves, "merge", 1)) == before
    assert beats(cut(prompt, "swap", 0)) == [(jumps, 0, 20 - edge), (runs, 20 - edge, 20)]


@pytest.mark.parametrize(
    ("prompt", "after"),
    [
        (
            "[Shot 1] A dog naps. It wakes. [Shot 2] At 00:02.000, a cat yawns.",
            "[Shot 1] A dog naps. [Shot 2] At 00:01.000, It wakes. [Shot 3] At 00:02.000, a cat yawns.",
        ),
        (
            "A park.\n0-5s: a boy runs, then he jumps\nAudio: wind",
            "A park.\n0-1s: a boy runs\n1-5s: he jumps\nAudio: wind",
        ),
        (
            "Scene 1 (2s): a dog\nScene 2 (3s): a cat",
            "Scene 1 (1s): a dog\nScene 2 (1s): a dog\nScene 3 (3s): a cat",
        ),
        ('0-2s: she says "Well, hello"\n2-5s: rain', None),
    ],
)
def test_a_split_keeps_the_notation_and_any_spoken_line_whole(prompt, after):
    halves = cut(prompt, "split", 0, frame=4)
    assert halves == after or (after is None and '"Well, hello"' in halves)


def test_sentences_of_the_spec_are_cut_alike():
    text = "0-2s: a dog naps, then it wakes\nfrom 2s to 5s: a cat\nrain throughout"
    assert edit(text, "split", bar=1, frame=16)[0].splitlines()[1:3] == [
        "from 2s to 4s: a cat",
        "from 4s to 5s: a cat",
    ]
    assert edit(text, "merge", bar=0)[0] == "0-5s: a dog naps, then it wakes, then a cat\nrain throughout"
    with pytest.raises(TSGError, match="No beat follows"):
        edit(text, "swap", bar=1)
    with pytest.raises(TSGError, match="Only a beat"):
        edit(text, "split", bar=2, frame=4)


@pytest.mark.parametrize(
    ("text", "frame", "after"),
    [
        ("cat appears at 1s", 12, "cat appears at 1s and leaves at 3s"),
        ("cat appears at 3s", 4, "cat leaves at 1s and returns at 3s"),
    ],
)
def test_two_opposite_changes_on_one_lane_are_one_line(text, frame, after):
    assert (
        edit(text, "create", concept="cat", kind="change", present=False, first=frame, last=frame)[0] == after
    )


def test_no_fix_offers_a_little_word_or_an_empty_span():
    assert list(fixes("tie throughout", prompt="the theater")) == ["Add it to the prompt"]
    assert fixes("cat from 2s to 4s", length=33) == {}


def test_one_prompt_box_behind_several_encoders_can_be_mended():
    assert fixes("cat throughout", prompts=["a dog"] * 3)["Add it to the prompt"][1] == "a dog, cat"


def test_a_beat_may_end_in_a_spoken_line():
    beat, _ = read_prompt("0-2s: she says <d>[English] Hello.</d>\n2-5s: rain").beats
    assert [spoken.words for spoken in dialogue_in(beat.text)] == ["Hello."]


def test_a_duration_is_the_timeline_s_length_and_shows_its_joins():
    shown = view("", prompt="Shot 1 (0-3s): a dog\nShot 2 (3-7s): a cat\nShot 3 (7-10s): a bird", duration=10)
    assert (shown["clip"]["seconds"], shown["joins"], shown["status"]["kind"]) == (10, [3, 7], "ok")
