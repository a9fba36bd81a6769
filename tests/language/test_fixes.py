"""Traps get a warning, errors get the nearest lines that work, and every fix that is offered parses."""

import json
import random
import re

import pytest

from tsg_core import Spec
from tsg_core.cli import main
from tsg_core.language.diagnostics import Diagnostic
from tsg_core.logic.grid import equivalent


def diagnostics(text):
    parsed = Spec.read(text)
    if parsed.errors:
        return [Diagnostic.of(parsed.source, error) for error in parsed.errors]
    return parsed.on_grid(21, 5).diagnostics()


def fixed(text):
    return [fix.apply(text) for fix in diagnostics(text)[0].fixes]


@pytest.mark.parametrize(
    ("text", "says", "fixes"),
    [
        ("horse", "first frame", ["horse throughout", "horse sometime"]),
        ("no text  # ever", "first frame", ["no text throughout  # ever"]),
        ("一只猫在跑。", "first frame", ["一只猫在跑 throughout", "一只猫在跑 sometime"]),
        ("spring | summer | autumn", "means or", ["spring then summer then autumn"]),
        ("egg -> hen", "means implies", ["egg then hen"]),
        ("horse after 3s", "always shows", ["horse only after 3s", "horse appears at 3s"]),
        ("horse from 2s to 3s", "always shows", ["horse only from 2s to 3s"]),
        ("horse until 2s", "always shows", ["horse only until 2s", "horse leaves at 2s"]),
        ("a red car in the second half", "always shows", ["a red car only in the second half"]),
        ("horse at 1", "share of the clip: 5.0 s", ["horse at 1s", "horse at 100%"]),
        ("horse appears at 0.5", "no unit", ["horse appears at 0.5s"]),
        ("G[0.5, 3s] horse", "no unit", ["G[0.5s, 3s] horse"]),
        ("0-2s: a dog | 2-4s: a cat", "one sentence", ["0-2s: a dog\n2-4s: a cat"]),
    ],
)
def test_a_trap_warns_and_offers_a_fix(text, says, fixes):
    (warning,) = diagnostics(text)
    assert (warning.severity, says in warning.message) == ("warning", True)
    assert fixed(text)[: len(fixes)] == fixes
    for mended in fixed(text):
        Spec.parse(mended).on_grid(21, 5).require_usable()


def test_a_concept_with_several_spans_is_kept_out_of_the_rest():
    (mended,) = fixed("horse 1-2s\nhorse 3-4s")
    assert diagnostics(mended) == []
    assert Spec.parse(mended).on_grid(21, 5).example()["horse"] == [
        4 <= k <= 8 or 12 <= k <= 16 for k in range(21)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "horse throughout\nrider sometime after 2s",
        "horse after 3s\nno horse before 3s",
        "horse throughout\nhorse 1-2s",
        "horse 0-5s",
        "no horse before 1/3",
        "horse only 1-50%",
        "horse for 2s\nrider by 3s",
        "G[0.5, 1] horse\nF[2s, 1] rider",
        "0-2s: 1-2 dogs run\n2-5s: the score is 2-1: they cheer",
        "day until 3s then night",
    ],
)
def test_a_sound_spec_gets_no_warning(text):
    assert diagnostics(text) == []


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("cat appears at 1s\ncat leaves at 4s\n", "cat appears at 1s and leaves at 4s\n"),
        ("cat exits after 4s\nG dog\ncat enters 1-2s", "cat appears 1-2s and leaves after 4s\nG dog\n"),
        ("cat leaves at 1s\ncat appears at 4s", "cat leaves at 1s and returns at 4s\n"),
        ("cat jumps at 2s", "from 2s: cat jumps"),
        ("the balloon pops 2-3s", "2-3s: the balloon pops"),
        ("cat at 2s for 1s", "cat appears at 2s for 1s"),
        ("cat (0-2s): jumps", "(0-2s): cat jumps"),
        ("bus 4s-2000ms", "bus 2000ms-4s"),
        ("the dog runs away after 3s", "after 3s: the dog runs away"),
        ("cat apears at 2s", "cat appears at 2s"),
        ("red car", "red car throughout"),
        ("G red car", 'G "red car"'),
        ("bus 2-4", "bus 2s-4s"),
        ("bus 2s", "bus at 2s"),
        ("bus 4-2s", "bus 2-4s"),
        ("0-2: a baker", "0s-2s: a baker"),
        ("2s: a dog runs", "from 2s: a dog runs"),
        ("2-6s: a dog runs", "2-5s: a dog runs"),
        ("bus 1-2s and 3-4s", "bus 1-2s\nbus 3-4s"),
        ("bus in the last 0.25s", "bus during the last 0.25s"),
        ("wipers during snow", "wipers only during snow"),
        ("dog 1-2s, cat 3-4s", "dog 1-2s\ncat 3-4s"),
        ("a dog runs | a cat sits", "0-50%: a dog runs\n50-100%: a cat sits"),
        ('G "red car', 'G "red car"'),
        ("let a = red dog\nG a", 'let a = "red dog"\nG a'),
    ],
)
def test_an_error_offers_a_line_that_works(text, first):
    assert diagnostics(text)[0].severity == "error"
    assert fixed(text)[0] == first
    for mended in fixed(text):
        Spec.parse(mended).on_grid(21, 5).require_usable()


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("never cat and dog", ["G !(cat | dog)", "G !(cat & dog)"]),
        (
            "no cat and dog before 2s",
            [f"G[0, 2s) {x}" for x in ("!(cat | dog)", "!(cat & dog)", "(dog & !cat)")],
        ),
        ("don't show the cat and the dog", ["G !(cat | dog)", "G !(cat & dog)"]),
        ("not cat or dog throughout", ["G !(cat | dog)", "G (dog | !cat)"]),
    ],
)
def test_a_negation_of_unclear_reach_is_an_error_that_offers_each_reading(text, readings):
    (error,) = diagnostics(text)
    assert (error.severity, "neither" in error.message) == ("error", True)
    for mended, reading in zip(fixed(text), readings, strict=True):
        assert equivalent(*(Spec.parse(each).on_grid(21, 5) for each in (mended, reading)))


@pytest.mark.parametrize(
    "text",
    [
        "nobody before 2s",
        "no one before 2s",
        "no cat never appears",
        "no cat twice",
        "cat doesn't jump at 2s",
        "no cat appears at 1s and leaves at 3s",
        "cat and no dog appears at 2s",
        "cat until dog appears",
        "no rain unless umbrella",
        "bird briefly",
        "bus for at most 1s",
        "title all but the last second",
    ],
)
def test_a_line_with_no_sure_meaning_is_refused_without_a_guess(text):
    (error,) = diagnostics(text)
    assert (error.severity, error.fixes) == ("error", ())


_WORDS = """dog a the red no never only then and or , | ; . : ( ) [ ] " appears leaves enters jumps twice
    at by in after before until from to for always followed 1 0.5 2s 9s
    2-4s 3-1s first half end frame G let = 猫"""


def test_every_fix_parses_and_leaves_the_next_line_alone():
    generator = random.Random(0)
    for _ in range(400):
        text = " ".join(["cat", *generator.choices(_WORDS.split(), k=generator.randint(1, 5))])
        for diagnostic in diagnostics(text):
            for fix in diagnostic.fixes:
                assert Spec.parse(f"{fix.apply(text)}\nG owl").requirements[-1].source == "G owl"
            for line in re.findall("`(.*?)`", diagnostic.message.partition(" Try ")[2]):
                Spec.parse(line)


def test_lint_lists_warnings_with_their_fixes_and_exits_with_0(tmp_path, capsys):
    (tmp_path / "spec").write_text("horse", encoding="utf-8")
    assert main(["lint", str(tmp_path / "spec"), "--json"]) == 0
    (warning,) = json.loads(capsys.readouterr().out)["diagnostics"]
    assert warning["severity"] == "warning" and "`horse throughout`" in warning["message"]
    assert warning["fixes"][0]["edits"] == [{"start": 0, "end": 5, "text": "horse throughout"}]


def test_a_fix_at_an_uneven_rate_is_readable():
    (error,) = Spec.parse("2-6s: a dog runs").on_grid(21, 80 / 29.97).diagnostics()
    assert error.fixes[0].apply("2-6s: a dog runs") == "2s-end: a dog runs"
