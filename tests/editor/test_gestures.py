"""Each gesture and the exact text that it leaves. The clip has 21 latent frames, a quarter second apart."""

import pytest
from support.editor import bars, edit

from tsg_core.errors import TSGError
from tsg_core.logic.templates import TEMPLATES


@pytest.mark.parametrize(
    ("text", "bar", "first", "last", "expected"),
    [
        ("cat appears at 2s", 0, 12, 12, "cat appears at 3s"),
        ("cat appears at 2s", 0, 8, 12, "cat appears between 2s and 3s"),
        ("dog leaves between 4s and 5s", 0, 16, 16, "dog leaves at 4s"),
        ("cat  from 1.00s   to 3s  # why", 0, 4, 14, "cat  from 1.00s   to 3.5s  # why"),
        ("no cat before 2s", 0, 0, 11, "no cat before 3s"),
        ("no cat before 2s", 0, 4, 7, "no cat from 1s to 1.75s"),
        ("no cat before 2s", 0, 0, 20, "no cat throughout"),
        ("cat throughout", 0, 4, 20, "cat from 1s"),
        ("cat or dog sometime after 2500ms", 1, 10, 16, "cat or dog sometime between 2.5s and 4s"),
        ("G [ 1s ,3s ]  cat", 0, 6, 12, "G [ 1.5s ,3s ]  cat"),
        ("G cat", 0, 4, 8, "G[1s, 2s] cat"),
        ("always cat", 0, 4, 20, "cat from 1s"),
        ("hold[0, 1/2) (a & !b)", 1, 0, 14, "hold[0, 0.75) (a & !b)"),
        ("hold[0, 1/2) a", 0, 0, 20, "hold a"),
        ("F(1s, 2s] a", 0, 0, 8, "F[0, 2s] a"),
        ("F[10%, 50%] a", 0, 2, 15, "F[10%, 75%] a"),
        ("F[2.5s, 1] a", 0, 10, 16, "F[2.5s, 4s] a"),
        ("G a & F[1s, # soon\n  2s] b", 1, 2, 6, "G a & F[0.5s, # soon\n  1.5s] b"),
        ("a U b", 0, 4, 8, "a U[1s, 2s] b"),
        ("!a & (!a U[1s, 2s] G a)", 0, 4, 12, "!a & (!a U[1s, 3s] G a)"),
        ("a from 1.1s to 1.2s", 0, 4, 5, "a from 1s to 1.25s"),
        ("a from 1s to 9s", 0, 8, 20, "a from 2s to 5s"),
        ('# 🐈\n"🐈" at 1s\nbroken (', 0, 8, 8, '# 🐈\n"🐈" at 2s\nbroken ('),
        ("a then b # two", 0, 0, 4, "a from 0s to 1.25s then b from 1.25s to the end # two"),
    ],
)
def test_a_move_rewrites_only_its_bounds(text, bar, first, last, expected):
    assert edit(text, "move", bar=bar, first=first, last=last)[0] == expected


def test_times_between_decimals_are_rounded_to_the_side_that_keeps_the_frame():
    text, reply = edit("a from 1s to 3s", "move", length=121, fps=24, bar=0, first=13, last=20)
    assert text == "a from 2.16s to 3.34s"
    assert bars(reply["view"]) == [("a", "throughout", True, 13, 20)]


@pytest.mark.parametrize(
    ("concept", "kind", "present", "first", "last", "expected"),
    [
        ("cat", "change", True, 8, 8, "cat appears at 2s"),
        ("dog", "change", False, 16, 20, "dog leaves after 4s"),
        ("red car", "throughout", False, 4, 8, "no red car from 1s to 2s"),
        ("until", "throughout", True, 0, 20, '"until" throughout'),
        ('a" # <b>', "sometime", True, 10, 20, r'"a\" # <b>" sometime after 2.5s'),
        ("猫", "hold", True, 19, 20, "猫 for 0.5s between 4.5s and the end"),
    ],
)
def test_create(concept, kind, present, first, last, expected):
    fields = {"concept": concept, "kind": kind, "present": present, "first": first, "last": last}
    assert edit("", "create", **fields)[0] == expected
    text, reply = edit("G tree  # kept\n\n", "create", **fields)
    assert text == f"G tree  # kept\n{expected}\n\n"
    assert bars(reply["view"])[reply["bar"]][:3] == (concept, kind, present)


@pytest.mark.parametrize(
    ("text", "bar", "kind", "present", "expected"),
    [
        ("cat from 1s to 3s # c", 0, "throughout", False, "no cat from 1s to 3s # c"),
        ("no cat from 1s to 3s", 0, "sometime", True, "cat sometime between 1s and 3s"),
        ("cat or dog from 1s to 3s", 0, "hold", True, "cat or dog for 0.5s between 1s and 3s"),
        ("no a or no b at 1s", 0, "throughout", True, "a or no b at 1s"),
        ("cat from 2s", 0, "change", True, "cat appears at 2s"),
        ("cat before 2s", 0, "change", False, "cat leaves at 2s"),
        ("cat appears at 2s", 0, "throughout", True, "cat from 2s"),
        ("cat appears at 2s", 0, "change", False, "cat leaves at 2s"),
        ("G!cat", 0, "throughout", True, "G cat"),
        ("always[0, 1/2) cat", 0, "sometime", True, "F[0, 1/2) cat"),
        ("hold[0, 1/2) for 1s (a & !b)", 1, "throughout", True, "G[0, 1/2) (a & b)"),
        ("G[1s, 1s] a", 0, "hold", True, "hold[1s, 1.5s] a"),
        ("G[1s, 2s] (a & b)", 0, "change", True, "G[1s, 2s] b\na appears between 1s and 2s"),
    ],
)
def test_switch(text, bar, kind, present, expected):
    new, reply = edit(text, "switch", bar=bar, kind=kind, present=present)
    assert new == expected
    assert bars(reply["view"])[reply["bar"]][1:3] == (kind, present)


@pytest.mark.parametrize(
    ("text", "bar", "expected"),
    [
        ("a throughout", 0, ""),
        ("G a\nG b\nG c", 1, "G a\nG c"),
        ("G a\nG b", 1, "G a"),
        ("G a  # why\nG b", 0, "# why\nG b"),
        ("G (a & !b & c)", 1, "G (a & c)"),
        ("(G a) | (F b)", 0, "F b"),
        ("no a or b before 2s", 1, "no a before 2s"),
        ("G (a & # first\n   b)", 1, "# first\nG a"),
        ("G c\nG ( # first\n a)", 1, "G c\n# first"),
    ],
)
def test_delete_keeps_every_comment(text, bar, expected):
    assert edit(text, "delete", bar=bar)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a sometime after 2s", "a or z sometime after 2s"),
        ("no a before 2s", "no a or no z before 2s"),
        ("G (a & b)", "G ((a | z) & b)"),
        ("F (a | b)", "F (a | z | b)"),
    ],
)
def test_alternative(text, expected):
    assert edit(text, "alternative", bar=0, concept="z")[0] == expected


def test_rename_leaves_comments_and_prompt_words():
    text = 'let cat = "cat"  # cat\nG!Cat\ncat then dog'
    expected = 'let "red fox" = "cat"  # cat\nG!"red fox"\n"red fox" then dog'
    assert edit(text, "rename", concept="cat", name="red fox")[0] == expected


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.id)
def test_every_template_can_be_inserted_and_dragged(template):
    names = ["red car", "b", "c"][: len(template.roles)]
    text, reply = edit("# old", "template", template=template.id, names=names, replace=True)
    assert text == template.text(names)
    assert reply["view"]["status"]["kind"] == "ok"
    assert not any(bar["locked"] for bar in reply["view"]["bars"])
    assert edit("# old", "template", template=template.id, names=names, replace=False)[0] == f"# old\n{text}"


NESTED = "!a U[1s, 2s] (b U c)"
NEW_BAR = {"kind": "throughout", "present": True, "first": 0, "last": 4}


@pytest.mark.parametrize(
    ("text", "action", "fields", "message"),
    [
        (NESTED, "move", {"bar": 0, "first": 0, "last": 1}, "read-only"),
        (NESTED, "delete", {"bar": 0}, "read-only"),
        (NESTED, "rename", {"concept": "a", "name": "z"}, "read-only"),
        ("G a", "move", {"bar": 1, "first": 0, "last": 1}, "no longer"),
        ("G a", "move", {"bar": -1, "first": 0, "last": 1}, "no longer"),
        ("G a", "move", {"bar": 0, "first": 0, "last": 21}, "0 to 20"),
        ("G a &", "create", {"concept": "b", **NEW_BAR}, "unfinished"),
        ("G a", "create", {"concept": " ", **NEW_BAR}, "needs a name"),
        ("G a", "create", {"concept": "_", **NEW_BAR}, "names nothing"),
        ("G a\nG b", "rename", {"concept": "a", "name": "B"}, "Another concept"),
        ("G a\na from", "rename", {"concept": "a", "name": "z"}, "line 2"),
        ("G a | G b", "switch", {"bar": 0, "kind": "change", "present": True}, "either/or"),
        ("a U b", "switch", {"bar": 0, "kind": "hold", "present": True}, "Until"),
        ("", "template", {"template": "2st", "names": ["a", "A"], "replace": True}, "different names"),
        ("", "template", {"template": "2st", "names": ["a"], "replace": True}, "takes 2"),
    ],
)
def test_refusals(text, action, fields, message):
    with pytest.raises(TSGError, match=message):
        edit(text, action, **fields)
