import pytest

from tsg_core import Spec, SpecError, TSGError
from tsg_core.language.explain import explain


def grid(text, frames=21, seconds=5):
    return Spec.parse(text).on_grid(frames, seconds)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("G dog\nF cat\nF !dog", r"line 1 \(`G dog`\) and line 3 \(`F !dog`\) clash"),
        ("G dog & F !dog", "no video can meet line 1"),
        ("G[1.1s, 1.2s] dog", r"nearest bounds that work are \[1s, 1.25s\]"),
        ("F(0.5, 0.55) dog", r"nearest bounds that work are \[1/2, 0.55\]"),
        ("dog from 1s to 6s", "6s is past the end.*Write 5s or less"),
        ("dog appears at 9s", "9s is past the end"),
        ("G[1, 2s] dog", "add `s`"),
        ("hold[1s, 1.25s] dog", "takes 3 frames.*has 2.*for 0.25s"),
        ("X[1s, 2s] dog", "next frame is 0.25 s on"),
        ("F[4s, 5s] G[2s, 3s] dog", "starts past the end"),
        ("G true", "names no concept"),
    ],
)
def test_unusable_specs(text, says):
    with pytest.raises(SpecError, match=says):
        grid(text).require_usable()


def test_an_empty_window_keeps_the_papers_meaning():
    assert grid("G[1.1s, 1.2s] dog").holds({"dog": [0] * 21})
    assert not grid("F[1.1s, 1.2s] dog").satisfiable()


def test_an_unused_declaration_is_only_a_warning():
    unused = grid('let cat = "cat"\nG dog')
    unused.require_usable()
    assert [(d.severity, d.line, d.column) for d in unused.diagnostics()] == [("warning", 1, 5)]


@pytest.mark.parametrize(("time", "frame"), [("2s", 8), ("2.1s", 8), ("2.2s", 9), ("1/3", 7)])
def test_at_takes_the_nearest_frame(time, frame):
    assert grid(f"cat appears at {time}").example() == {"cat": [t >= frame for t in range(21)]}


def test_a_float_duration_is_read_as_its_fraction():
    assert grid("G[0, 10/3s) a", 21, 80 / 24).windows()[0].last == 19


@pytest.mark.parametrize("labels", [{}, {"dog": [1] * 20}, {"dog": ["absent"] * 21}, {"dog": [0.5] * 21}])
def test_bad_labels_are_refused(labels):
    with pytest.raises(TSGError, match="label"):
        grid("G dog").holds(labels)


def test_windows():
    found = grid("cat appears between 2s and 3s\nG[4s, 1] a | hold[4s, 1] !b").windows()
    assert [(w.concept, w.present, w.kind, w.first, w.last, w.line, w.branch) for w in found] == [
        ("cat", False, "throughout", 0, 7, 1, None),
        ("cat", True, "sometime", 8, 12, 1, None),
        ("cat", True, "throughout", 12, 20, 1, None),
        ("a", True, "throughout", 16, 20, 2, 0),
        ("b", False, "hold", 16, 20, 2, 1),
    ]


@pytest.mark.parametrize(
    ("text", "cat", "words", "failing"),
    [
        (
            "no cat before 2.5s",
            "011111",
            "cat was to be absent until 2.5 s and is first seen at 1.0 s",
            (1, 2),
        ),
        ("cat throughout", "111011", "cat was to be present throughout and is first missing at 3.0 s", (3,)),
        ("cat sometime after 4s", "100000", "at some point after 4.0 s and never is", (4, 5)),
        ("hold for 2s cat", "011010", "lasts at best from 1.0 s to 2.0 s", (0, 3, 5)),
        ("cat appears at 3s", "011111", "cat was to appear at 3.0 s and is first seen at 1.0 s", (1, 2)),
        ("cat appears at 3s", "000001", "is first seen at 5.0 s", (3, 4)),
        ("cat appears at 3s", "000101", "but is missing again at 4.0 s", (4,)),
        ("cat leaves at 3s", "111111", "cat was to leave at 3.0 s and is never missing", (3, 4, 5)),
        ("G cat | G !cat", "111110", "no alternative holds: (1) cat was to be present", (5,)),
        ("cat throughout", "111111", "cat is present throughout, as required", ()),
    ],
)
def test_explanations(text, cat, words, failing):
    (line,) = explain(grid(text, 6), {"cat": [int(c) for c in cat]})
    assert words in line.words
    assert (line.holds, line.failing) == (not failing, failing)
