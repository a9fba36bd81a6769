import json

import pytest
from support.editor import bars, view

from tsg_bench.commands.editor import CASES
from tsg_core import Spec
from tsg_core.cli import main
from tsg_core.editor.document import MAX_BARS
from tsg_core.editor.requests import answer_edit, answer_view, answer_vocabulary
from tsg_core.errors import TSGError


def _at(text, span):
    return text.encode("utf-16-le")[2 * span["start"] : 2 * span["end"]].decode("utf-16-le")


def test_each_kind_of_line_has_its_bars():
    shown = view(
        "cat appears at 2s\nno dog before 1s\nbird or kite sometime after 4s\nhold[0, 1/2) for 1s tree"
    )
    assert bars(shown) == [
        ("cat", "change", True, 8, 8),
        ("dog", "throughout", False, 0, 3),
        ("bird", "sometime", True, 16, 20),
        ("kite", "sometime", True, 16, 20),
        ("tree", "hold", True, 0, 9),
    ]
    assert [bar["branch"] for bar in shown["bars"]] == [None, None, 0, 1, None]
    assert [bar["group"] for bar in shown["bars"]] == [0, 1, 2, 2, 4]
    assert shown["bars"][4]["run"] == 5
    assert shown["clip"] == {"length": 81, "seconds": 5, "frames": 21}


def test_the_example_meets_the_spec():
    text = CASES["satisfiable"]
    shown = view(text)
    labels = {
        lane["name"]: [any(run["first"] <= frame <= run["last"] for run in runs) for frame in range(21)]
        for lane, runs in zip(shown["lanes"], shown["example"], strict=True)
    }
    assert Spec.parse(text).on_grid(21, 5).holds(labels)


def test_only_the_clashing_lines_are_marked():
    shown = view("dog throughout\ncat at 1s\nno dog at 2s")
    assert shown["status"] == {"kind": "clash", "message": "Lines 1 and 3 clash"}
    assert [line["clash"] for line in shown["lines"]] == [True, False, True]
    assert shown["example"] is None


def test_an_empty_window_is_an_error_and_not_a_clash():
    shown = view("dog sometime between 1.1s and 1.2s")
    assert shown["status"]["kind"] == "error"
    assert not shown["lines"][0]["clash"]


def test_a_broken_line_is_underlined_and_spoils_no_other():
    text = '"🐈" throughout\ndog from 7 to 8\nbird at 1s'
    shown = view(text)
    assert [_at(text, each["span"]) for each in shown["diagnostics"]] == ["7"]
    assert [lane["name"] for lane in shown["lanes"]] == ["🐈", "bird"]
    concepts = [_at(text, token["span"]) for token in shown["tokens"] if token["kind"] == "concept"]
    assert concepts == ['"🐈"', "bird"]


def test_a_nested_until_is_read_only_and_read_back():
    shown = view("G d & (!a U[1s, 2s] (b U c))")
    assert shown["lines"][0]["locked"] and "until" in shown["lines"][0]["english"]
    assert shown["bars"] and all(bar["locked"] for bar in shown["bars"])


@pytest.mark.parametrize("text", ["", " \n", "# only a comment"])
def test_an_empty_spec_is_not_an_error(text):
    shown = view(text)
    assert (shown["status"]["kind"], shown["diagnostics"]) == ("empty", [])


def test_a_spec_that_is_too_long_once_expanded_is_not_taken_for_an_empty_one():
    shown = view((" then ".join(f"a{index}" for index in range(32)) + "\n") * 3)
    assert shown["status"]["kind"] == "error"
    assert "too long" in shown["diagnostics"][0]["message"]


def test_a_length_is_rounded_as_the_latent_is():
    shown = answer_view({"text": "dog throughout", "length": 80, "fps": 16})
    assert (shown["status"]["kind"], shown["clip"]["frames"], shown["clip"]["seconds"]) == ("ok", 20, 4.75)


def test_a_huge_spec_draws_a_bounded_number_of_bars():
    shown = view("G (a & b & c & d)\n" * 500)
    assert len(shown["bars"]) == MAX_BARS
    assert f"first {MAX_BARS} bars" in shown["status"]["message"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": None}, "`text`"),
        ({"text": "a" * 100_000}, "100,000 characters"),
        ({"length": True}, "`length`"),
        ({"length": 1}, "at least 5"),
        ({"length": 10**9}, "limit"),
        ({"fps": 0}, "fps must be"),
        ({"fps": float("nan")}, "fps must be"),
        ({"gesture": {"action": "shake"}}, "`action`"),
        ({"gesture": {"action": "move", "bar": "0"}}, "`bar`"),
        ({"gesture": {"action": "switch", "bar": 0, "kind": "x", "present": True}}, "`kind`"),
        ({"gesture": {"action": "template", "template": "exr", "names": [1], "replace": True}}, "`names`"),
    ],
)
def test_bad_requests_name_the_field(change, message):
    with pytest.raises(TSGError, match=message):
        (answer_edit if "gesture" in change else answer_view)(
            {"text": "G a", "length": 81, "fps": 16, **change}
        )


def test_the_picker_has_the_papers_templates_and_names_the_weak_ones():
    templates = answer_vocabulary()["templates"]
    assert len(templates) == 11
    assert {template["id"] for template in templates if template["weak"]} == {"hwo", "trg", "oe3"}
    assert all(len(template["view"]["lanes"]) == len(template["roles"]) for template in templates)


def test_the_benchmark_times_twenty_lines_in_each_state(capsys):
    assert all(len(text.splitlines()) == 20 for text in CASES.values())
    assert main(["bench", "editor", "--repeats", "1", "--json"]) == 0
    states = {name: row["status"] for name, row in json.loads(capsys.readouterr().out).items()}
    assert states == {"satisfiable": "ok", "clash": "clash", "syntax_error": "error"}
