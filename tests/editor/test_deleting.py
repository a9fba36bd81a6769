"""Deleting a phase or a lane, and adding a template to lines that are in its way."""

import pytest
from support.editor import edit

from tsg_core.logic.templates import TEMPLATES


@pytest.mark.parametrize(
    ("text", "bar", "expected"),
    [
        ("a then b then c  # why", 3, "a then c  # why"),
        ("an egg, then a chick, then a hen", 0, "chick then hen"),
        ("egg, then chick, hen", 3, "egg then hen"),
        ('let bus = "coach"\nbus 1-2s', 0, 'let bus = "coach"'),
        ("a then b", 2, "a throughout"),
        ("day until 2s then dusk until 3s then night", 3, "day from 0s to 2s then night from 2s to the end"),
        ("day until 3s then night", 2, "day throughout"),
        ("day until 3s then night", 0, "night throughout"),
        ("hold[0, 1/2) (a & !b)\nhold[1/2, 1] (b & !a)", 1, "hold[1/2, 1] (b & !a)"),
        ("G[0, 1s] (a & !b) | G[2s, 3s] (b & !a)", 3, "G[0, 1s] (a & !b)"),
        ("bus enters at 1s and exits at 3s", 0, "bus leaves at 3s"),
        ("bus enters at 1s and exits at 3s", 1, "bus appears at 1s"),
    ],
)
def test_a_phase_can_be_deleted(text, bar, expected):
    assert edit(text, "delete_phase", bar=bar)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'let cat = "kitten"\ndog throughout\ncat appears at 2s  # why\nno Cat at 1s',
            "dog throughout\n# why",
        ),
        ('let cat = "kitten"', ""),
        ("dog then cat then bird\nG (dog & !CAT)", "dog then bird\nG dog"),
        ("cat or dog sometime", "dog sometime"),
        ("cat followed by dog followed by bird", "dog followed by bird"),
        ("dog after cat", "dog sometime"),
        ("cat and dog appear at 1s and leave at 3s", "dog appears at 1s and leaves at 3s"),
        ("cat twice\nG dog", "G dog"),
        ("G (cat ->\n  F dog)\nG dog", "# G (cat ->\n#   F dog)\nG dog"),
    ],
)
def test_a_lane_can_be_deleted(text, expected):
    new, reply = edit(text, "delete_lane", concept="cat")
    assert new == expected
    assert "cat" not in [lane["name"].lower() for lane in reply["view"]["lanes"]]
    assert bool(reply["notice"]) == new.startswith("#")


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.id)
def test_adding_a_template_never_leaves_a_clash_and_loses_no_line(template):
    old = ["dog throughout", "cat appears between 2s and 3s", "tree throughout"]
    names = ["dog", "cat", "bird"][: len(template.roles)]
    new, reply = edit("\n".join(old), "template", template=template.id, names=names, replace=False)
    assert reply["view"]["status"]["kind"] == "ok"
    assert [line.removeprefix("# ") for line in new.splitlines()[:3]] == old
    assert new.endswith(f"\ntree throughout\n{template.text(names)}")
    assert bool(reply["notice"]) == ("#" in new)
