"""Timed sentences as blocks."""

import pytest
from support.editor import edit, view

from tsg_core import Spec
from tsg_core.errors import TSGError
from tsg_core.models import MODELS, TimedSpec

STORY = '0-2s: a baker kneads dough\n[2s-4s] he says "done", #1\n4-5s：蒸汽升起'


def test_blocks_lie_where_they_were_written():
    shown = view(STORY)
    assert [(bar["block"]["start"], bar["block"]["end"]) for bar in shown["bars"]] == [(0, 2), (2, 4), (4, 5)]
    assert [lane["name"] for lane in shown["lanes"] if lane["sentence"]][1:] == [
        'he says "done", #1',
        "蒸汽升起",
    ]


@pytest.mark.parametrize(
    ("gesture", "expected"),
    [
        ({"bar": 0, "first": 0, "last": 10, "joined": True}, ("0-2.5s", "[2.5s-4s]", "4-5s")),
        ({"bar": 2, "first": 12, "last": 20, "joined": True}, ("0-2s", "[2s-3s]", "3-5s")),
        ({"bar": 0, "first": 0, "last": 6}, ("0-1.5s", "[2s-4s]", "4-5s")),
        ({"bar": 1, "first": 9, "last": 17}, ("0-2s", "[2.25s-4.25s]", "4-5s")),
        ({"bar": 0, "first": 0, "last": 18, "joined": True}, ("0-4.5s", "[2s-4s]", "4-5s")),
    ],
)
def test_a_drag_changes_only_the_times(gesture, expected):
    times = STORY.replace("0-2s", "{}").replace("[2s-4s]", "{}").replace("4-5s", "{}")
    assert edit(STORY, "move", **gesture)[0] == times.format(*expected)


@pytest.mark.parametrize(("model", "fps"), [("wan", 24), ("wan", 29.97), ("ltx", 25), ("minimax-h3", 24)])
def test_sentences_that_meet_leave_each_frame_to_exactly_one(model, fps):
    clip = {"length": 121, "fps": fps, "model": model}
    last = view("", **clip)["clip"]["frames"] - 1
    text = edit(
        "0-2s: rain",
        "sentence",
        words="sun",
        first=view("0-2s: rain", **clip)["bars"][0]["last"],
        last=last,
        **clip,
    )[0]
    for edge in (None, 3, 4, 5, last - 2):
        new = edit(text, "move", bar=0, first=0, last=edge, joined=True, **clip)[0] if edge else text
        windows = TimedSpec(Spec.parse(new), 121, fps, MODELS[model]).grid().windows()
        frames = [frame for each in windows if each.present for frame in range(each.first, each.last + 1)]
        assert sorted(frames) == list(range(last + 1)), new


def test_a_new_sentence_takes_its_place_in_time():
    text, reply = edit("0-1s: a\n3-5s: c", "sentence", words=' b,  "x" # y', first=4, last=12)
    assert (text, reply["bar"]) == ('0-1s: a\n1-3s: b, "x" # y\n3-5s: c', 1)
    assert edit("cat throughout", "sentence", words="b", first=0, last=6)[0] == "cat throughout\n0-1.5s: b"


def test_one_of_two_equal_sentences_can_be_reworded_or_deleted():
    text = "0-1s: he waves\n1-2s: he sits\n2-3s: he waves"
    assert edit(text, "reword", bar=2, words="she waves")[0] == text.replace("3s: he", "3s: she")
    assert edit(text, "delete", bar=0)[0] == text.partition("\n")[2]


@pytest.mark.parametrize(
    ("action", "fields", "message"),
    [
        ("move", {"bar": 0, "first": 3, "last": 3}, "span of time"),
        ("switch", {"bar": 0, "kind": "hold", "present": True}, "no other kind"),
        ("reword", {"bar": 0, "words": " "}, "needs words"),
        ("sentence", {"words": "_", "first": 0, "last": 4}, "names nothing"),
    ],
)
def test_refusals(action, fields, message):
    with pytest.raises(TSGError, match=message):
        edit(STORY, action, **fields)
