"""Each form of the language on the timeline: its bars, and gestures that keep the user's own words."""

import random
import re

import pytest
from support.editor import bars, edit, fixes, view

from tsg_core.editor.requests import answer_vocabulary
from tsg_core.errors import TSGError
from tsg_core.language.forms import FORMS

DRAGGABLE = [
    "bus 2-4s",
    "The red sports car 2s–4s.",
    "bus from 3 to 5 seconds",
    "bus 0:01-0:02",
    "猫 1~2秒",
    "bus frames 17-49",
    "bus (1-2s)",
    "bus 10-50%",
    "bus always",
    "bus the whole time",
    "never rain",
    "rain is absent for the first second",
    "bus for the first 2 seconds",
    "bus for the last two seconds",
    "bus during the last third",
    "bus in the second half",
    "bus in the last second",
    "bus at the start",
    "bus only 1-2s",
    "bus only after 2s",
    "bus only in the first half",
    "bus for 1s",
    "bus by 2s",
    "a dog walks in after 2s",
    "At 2s, a dog enters",
    "bus exits in the last second",
    "bus vanishes",
    "bus appears at 1s and leaves at 2s",
    "bus leaves between 0.5s and 1s and returns at 2s",
    "day until 2s then night",
    "red then green then blue",
    "cat and dog leave at 2s",
    "either bus or taxi during the last third",
    "day for 1s, then dusk for 1s, then night",
    "0-2s: a baker kneads dough",
    "[0:01-0:02] 面包师揉面，蒸汽升起",
    "the last second: he waves",
]
CLIPS = [(81, 16, "wan"), (81, 29.97, "wan"), (121, 25, "ltx"), (124, 24, "minimax-h3")]


@pytest.mark.parametrize(
    ("text", "bar", "first", "last", "expected"),
    [
        ("bus 2-4s", 0, 6, 14, "bus 1.5-3.5s"),
        ("The red sports car 2s–4s.  # c", 0, 8, 12, "The red sports car 2s–3s.  # c"),
        ("bus from 3 to 5 seconds", 0, 4, 20, "bus from 1 to 5 seconds"),
        ("bus 0:01-0:03", 0, 6, 12, "bus 0:01.5-0:03"),
        ("猫 2~4秒", 0, 4, 16, "猫 1~4秒"),
        ("bus frames 17-49", 0, 5, 15, "bus frames 17-60"),
        ("bus 0-500ms", 0, 1, 3, "bus 250-750ms"),
        ("bus for the first 2 seconds", 0, 0, 12, "bus for the first 3 seconds"),
        ("bus for the last three seconds", 0, 14, 20, "bus for the last 1.5 seconds"),
        ("bus during the last third", 0, 4, 8, "bus from 1s to 2s"),
        ("bus in the second half", 0, 4, 12, "bus for 0.5s between 1s and 3s"),
        ("bus only 2-4s", 0, 4, 16, "bus only 1-4s"),
        ("bus only after 2s", 0, 8, 16, "bus only from 2s to 4s"),
        ("bus for 2s", 0, 4, 16, "bus for 2s between 1s and 4s"),
        ("bus by 2s", 0, 0, 12, "bus by 3s"),
        ("bus by 2s", 0, 4, 8, "bus sometime between 1s and 2s"),
        ("never rain", 0, 0, 8, "no rain from 0s to 2s"),
        ("a dog walks in after 2s", 0, 12, 20, "a dog walks in after 3s"),
        ("At 2s, a dog enters", 0, 12, 12, "At 3s, a dog enters"),
        ("The postman leaves at 4s.", 0, 8, 12, "postman leaves between 2s and 3s"),
        ("bus appears at 1s and leaves at 3s", 1, 16, 16, "bus appears at 1s and leaves at 4s"),
        ("day until 3s then night", 0, 0, 7, "day until 2s then night"),
        ("day until 3s then night", 2, 16, 20, "day until 4s then night"),
    ],
)
def test_a_drag_keeps_the_wording(text, bar, first, last, expected):
    assert edit(text, "move", bar=bar, first=first, last=last)[0] == expected


@pytest.mark.parametrize("text", DRAGGABLE)
def test_every_wording_follows_any_drag_on_any_clock(text):
    rng = random.Random(text)
    for length, fps, model in CLIPS:
        shown = view(text, length, fps, model=model)
        frames = range(shown["clip"]["frames"])
        for _ in range(4):
            bar = rng.choice(shown["bars"])
            usable = frames[bar["kind"] == "change" :]
            first, last = sorted(rng.choice([rng.choice(usable), usable[0], usable[-1]]) for _ in "ab")
            if first == last and (bar["block"] or bar["kind"] == "hold"):
                continue
            try:
                new, reply = edit(text, "move", length, fps, model, bar=bar["id"], first=first, last=last)
            except TSGError as error:
                assert bar["phase"] and "another phase no time" in str(error)
                continue
            name, kind, present, *_ = bars(shown)[bar["id"]]
            kind = "throughout" if bar["phase"] else kind  # a phase that is given times fills them
            assert bars(reply["view"])[reply["bar"]] == (name, kind, present, first, last), new
            assert not re.search(r"\d{5}|[&|!]|hold", new) and reply["view"]["lines"][0]["formula"]


@pytest.mark.parametrize("text", [text for text in DRAGGABLE if not view(text)["bars"][0]["block"]])
def test_every_wording_can_be_switched_and_deleted(text):
    shown = view(text)
    assert len(edit(text, "delete_phase", bar=0)[1]["view"]["bars"]) < len(shown["bars"])
    if shown["bars"][0]["reach"]:
        with pytest.raises(TSGError, match="two changes"):
            edit(text, "switch", bar=0, kind="sometime", present=True)
        return
    if shown["bars"][0]["branch"] is not None:
        with pytest.raises(TSGError, match="either/or"):
            edit(text, "switch", bar=0, kind="sometime", present=True)
        return
    styles = [(kind, present) for kind in ("throughout", "change") for present in (True, False)]
    for kind, present in [*styles, ("sometime", True), ("hold", True)]:
        new, reply = edit(text, "switch", bar=0, kind=kind, present=present)
        assert bars(reply["view"])[reply["bar"]][:3] == (bars(shown)[0][0], kind, present), new
        assert not re.search(r"[&|!\[]", new)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_shows_its_formula_and_can_be_renamed(form):
    shown = view(form.example)
    assert shown["lines"][0]["formula"] and shown["lines"][0]["english"]
    name = shown["lanes"][0]["name"]
    assert edit(form.example, "rename", concept=name, name="owl")[0] == form.example.replace(name, "owl")


@pytest.mark.parametrize(
    ("text", "concept", "name", "expected"),
    [
        ("The red car 2-4s.", "red car", "blue van", "The blue van 2-4s."),
        ("red car 2-4s", "red car", "dog runs", '"dog runs" 2-4s'),
        ("bus 2-4s", "bus", "never", '"never" 2-4s'),
        ("red car 2-4s\nG !red_car | F b", "red car", "old van", 'old van 2-4s\nG !"old van" | F b'),
    ],
)
def test_a_new_name_is_quoted_only_where_it_must_be(text, concept, name, expected):
    assert edit(text, "rename", concept=concept, name=name)[0] == expected


def test_a_phase_cannot_be_dragged_over_all_of_another():
    with pytest.raises(TSGError, match="another phase no time"):
        edit("day until 3s then night", "move", bar=0, first=0, last=20)


def test_only_and_two_changes_are_drawn_as_such():
    shown = view("bus only 2-4s\ncat appears at 1s and leaves at 3s")
    assert bars(shown) == [
        ("bus", "throughout", True, 8, 16),
        ("cat", "change", True, 4, 4),
        ("cat", "change", False, 12, 12),
    ]
    assert [bar["only"] for bar in shown["bars"]] == [True, False, False]
    assert [bar["reach"] for bar in shown["bars"][1:]] == [{"first": 0, "last": 12}, {"first": 4, "last": 20}]
    assert (
        edit("bus only 2-4s", "switch", bar=0, kind="throughout", present=False)[0] == "no bus from 2s to 4s"
    )
    new = {"concept": "bus", "kind": "throughout", "present": True, "first": 8, "last": 16, "only": True}
    assert edit("", "create", **new)[0] == "bus only from 2s to 4s"


def test_a_line_with_no_time_is_read_only_and_its_bars_say_what_it_asks():
    shown = view("day followed by night\nbus twice\nwipers only during snow")
    labels = ["1 of 2 in order", "2 of 2 in order", "2× or more", "only during snow", "sometime"]
    assert [(bar["label"], bar["locked"]) for bar in shown["bars"]] == [(label, True) for label in labels]


def test_a_line_says_which_kind_of_order_it_asks_for():
    orders = [line["order"] for line in view("a then b\nc followed by d\ne throughout")["lines"]]
    assert orders == ["then: equal shares", "followed by: order only", None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("horse", "horse throughout"),
        ("spring | summer | autumn", "spring then summer then autumn"),
        ("# 🐈\nhorse after 3s", "# 🐈\nhorse only after 3s"),
        ("horse appears at 1", "horse appears at 1s"),
        ("horse appears at 3", "horse appears at 3s"),
        ("cat appears at 1s\ncat leaves at 4s", "cat appears at 1s and leaves at 4s"),
        ("dog throughout\ndog leaves at 4s", "dog throughout"),
    ],
)
def test_traps_errors_and_clashes_have_a_fix_of_one_click(text, expected):
    assert expected in [new.rstrip() for new, _ in fixes(text).values()]
    assert view(expected)["diagnostics"] == []


def test_completion_and_help_come_from_the_table_of_forms():
    vocabulary = answer_vocabulary()
    examples = [row["example"] for row in vocabulary["forms"]]
    assert set(examples) >= {form.example for form in FORMS.values()}
    assert [each for each in examples if view(f"{each}\nG sky")["status"]["kind"] == "error"] == []
    words = {row["word"] for row in vocabulary["keywords"]}
    assert all({each, each.split()[0]} & words for form in FORMS.values() for each in form.words)
