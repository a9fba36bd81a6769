"""The prompt's beats on the timeline."""

import pytest
from support.editor import changed, view

from tsg_core.editor.requests import answer_edit
from tsg_core.errors import TSGError
from tsg_core.language.beats.layouts import LAYOUTS

PARK = "A park 🐕.\n0-2s: a boy runs\n2-5s: he jumps\nAudio: wind"
H3 = {"model": "minimax-h3", "length": 124, "fps": 24}


def gesture(prompt, action, text="", video=(), **fields):
    """The prompt, the text and the view after it."""
    source = {"text": text, "prompt": prompt, "length": 81, "fps": 16, **dict(video)}
    reply = answer_edit({**source, "gesture": {"action": action, **fields}})
    return changed(prompt, reply["promptChanges"]), changed(text, reply["changes"]), reply["view"]


def spans(shown):
    return [(bar["first"], bar["last"]) for bar in shown["bars"]]


def marked(prompt, tokens, kind):
    units = prompt.encode("utf-16-le")
    own = (token["span"] for token in tokens if token["kind"] == kind)
    return [units[2 * span["start"] : 2 * span["end"]].decode("utf-16-le") for span in own]


def test_beats_are_bars_and_the_shared_text_is_left_unmarked():
    shown = view("boy appears at 1s", prompt=PARK)
    assert [(bar["beat"], bar["first"], bar["last"]) for bar in shown["bars"]] == [
        (1, 0, 8),
        (2, 8, 20),
        (0, 4, 4),
    ]
    assert marked(PARK, shown["prompt"]["tokens"], "beat") == ["a boy runs", "he jumps"]
    assert (shown["status"]["message"], len(shown["lines"]), shown["offer"]) == (
        "The prompt has 2 beats",
        1,
        None,
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PARK, PARK.replace("0-2s", "0-3.5s").replace("2-5s", "3.5-5s")),
        ("[00:00-00:02] a\r\n[00:02-00:05] b", "[00:00-00:03.5] a\r\n[00:03.5-00:05] b"),
        ("**0.0–2.0s:** a **2.0–5.0s:** b", "**0.0–3.5s:** a **3.5–5.0s:** b"),
        ("镜头1（0-2秒）：猫。镜头2（2-5秒）：狗。", "镜头1（0-3.5秒）：猫。镜头2（3.5-5秒）：狗。"),
        ("0-40%: a\n40-100%: b", "0-70%: a\n70-100%: b"),
        ("[Shot 1] a [Shot 2] At 00:02.000, b", "[Shot 1] a [Shot 2] At 00:03.500, b"),
        ("Shot 1 (2s): a\nShot 2 (3s): b", "Shot 1 (3.5s): a\nShot 2 (1.5s): b"),
        ("a [0-40] | b [40-100]", "a [0-70] | b [70-100]"),
        ("a | b", "a [0-56] | b [56-80]"),
        ("**Shot 1:** a\n**Shot 2:** b", "**Shot 1 (0-3.5s):** a\n**Shot 2 (3.5-5s):** b"),
        ("[Shot 1] a [Shot 2] b", "[Shot 1] a [Shot 2] At 00:03.500, b"),
    ],
)
def test_a_drag_rewrites_the_time_in_the_user_s_notation_and_nothing_else(before, after):
    prompt, text, shown = gesture(before, "move", text="# note", bar=0, first=0, last=14, joined=True)
    assert (prompt, text, spans(shown)) == (after, "# note", [(0, 14), (14, 20)])


@pytest.mark.parametrize("video", [{}, {"model": "ltx", "length": 121, "fps": 25}, H3])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.find.__name__)
def test_in_every_layout_a_boundary_goes_to_the_frame_that_it_is_dragged_to(layout, video):
    before = view("", prompt=layout.example, **video)
    end = before["clip"]["frames"] - 1
    for frame in {1, 3, 7, 11, end - 1} - {before["bars"][0]["last"]}:
        _, _, shown = gesture(layout.example, "move", video=video, bar=0, first=0, last=frame, joined=True)
        assert (spans(shown), shown["status"]["kind"]) == ([(0, frame), (frame, end)], "ok")
        assert [lane["name"] for lane in shown["lanes"]] == ["a boy runs", "he jumps"]


def test_an_edge_that_the_prompt_does_not_write_is_refused():
    with pytest.raises(TSGError, match="no time in the prompt"):
        gesture("At 0s: a\nAt 2s: b", "move", bar=1, first=8, last=16)
    with pytest.raises(TSGError, match="share out the whole clip"):
        gesture("a | b", "move", bar=0, first=2, last=10)


def test_a_beat_is_reworded_or_deleted_in_the_prompt_and_a_new_bar_goes_into_the_spec():
    assert gesture(PARK, "reword", bar=1, words="he trips")[0] == PARK.replace("jumps", "trips")
    assert gesture(PARK, "delete", bar=0)[0] == PARK.replace("0-2s: a boy runs\n", "")
    assert gesture(PARK, "sentence", words="a bell rings", first=2, last=6)[:2] == (
        PARK,
        "0.5-1.5s: a bell rings",
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("A park. (at 0s: a) Warm light. (at 2s: b) (at 4s: c)", "A park. Warm light. (at 2s: b) (at 4s: c)"),
        ("Noir film: 0-2s: a; 2-4s: b; 4-5s: c", "Noir film:  2-4s: b; 4-5s: c"),
    ],
)
def test_deleting_a_beat_deletes_no_shared_text(before, after):
    assert gesture(before, "delete", bar=0)[0].split() == after.split()


def test_beats_past_the_end_can_be_fitted_to_the_clip():
    shown = view("", prompt="[00:00-00:05] a boy runs\n[00:05-00:10] he jumps")
    (problem,) = shown["prompt"]["diagnostics"]
    assert "run to 10.0 s, past the end" in problem["message"]
    assert problem["fixes"][0]["prompt"] == "[00:00-00:02.5] a boy runs\n[00:02.5-00:05] he jumps"


def test_prose_is_no_error_and_its_sentences_can_be_timed():
    prose = 'Mr. Lee stops. He says "Wait. Listen." Then he runs! Audio: wind.'
    shown = view("", prompt=prose)
    assert (shown["status"]["kind"], shown["prompt"]["diagnostics"]) == ("empty", [])
    text = changed("", shown["offer"]["fix"]["changes"])
    assert text == '0-1.75s: Mr. Lee stops.\n1.75-3.25s: He says "Wait. Listen."\n3.25-5s: Then he runs!'
    shown = view(text, prompt=prose)
    assert (shown["offer"], len(marked(prose, shown["prompt"]["tokens"], "beat"))) == (None, 3)


def test_a_sentence_that_differs_from_the_prompt_s_by_a_word_is_pointed_out():
    (warning,) = view("0-2s: a baker kneads dough", prompt="A baker kneads bread. Warm light.")["diagnostics"]
    assert "which has “A baker kneads bread” too" in warning["message"]


def test_a_prompt_that_cannot_be_read_is_an_error_in_the_prompt():
    shown = view("", prompt="Shot 1: a\nShot 2: b\nShot 1: c")
    assert (shown["status"]["message"], shown["diagnostics"]) == ("An error in the prompt", [])
    assert shown["prompt"]["diagnostics"][0]["span"]["start"] == 20
