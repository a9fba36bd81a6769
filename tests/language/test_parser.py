import pickle

import pytest

from tsg_core import Spec, SpecError, TSGError
from tsg_core.language.concepts import Phrase
from tsg_core.logic.grid import equivalent
from tsg_core.logic.notation import format_name, quote
from tsg_core.logic.templates import TEMPLATES, from_mask


def formulas(text):
    return [requirement.formula for requirement in Spec.parse(text).requirements]


PRECEDENCE = [
    ("!a U b & c | d -> e -> h", "((((!a) U b) & c) | d) -> (e -> h)"),
    ("a U b U c", "a U (b U c)"),
    ("G a & F b U hold c", "(G a) & ((F b) U (hold c))"),
    ("G (0, 1] (a)", "G(0,1] a"),
    ("G a", "G[0, 1] a"),
    ("hold a", "hold[0, 1] for 0.5s a"),
    ("G (a &\n b) # why\n\nF c |\n  # note\n d", "G (a & b)\nF c | d"),
    ("a U[0, 1s]\n b", "a U[0, 1s] b"),
    ("G (a)\nF (b)", "G a\nF b"),
    ("a then\n b", "a then b"),
]
PLAIN_WORDS = [
    ("drone throughout", "G drone"),
    ("drone from 1s to 3s", "G[1s, 3s] drone"),
    ("drone from 1s to the end", "G[1s, 1] drone"),
    ("drone until 3s", "G[0, 3s) drone"),
    ("no cat before 2s", "G[0, 2s) !cat"),
    ("no cat or dog after 2s", "G[2s, 1] !(cat | dog)"),
    ("cat and no dog throughout", "G (cat & !dog)"),
    ("flare or hiker sometime after 2.5s", "F[2.5s, 1] (flare | hiker)"),
    ("flare sometime between 1s and 2s", "F[1s, 2s] flare"),
    ("cat appears between 2s and 3s", "!cat & (!cat U[2s, 3s] G cat)"),
    ("dog leaves between 2s and 3s", "dog & (dog U[2s, 3s] G !dog)"),
    ("leaves leaves after 4s", "leaves & (leaves U[4s, 1] G !leaves)"),
    ("no leaves before 1s", "G[0, 1s) !leaves"),
]
AS_TYPED = [
    ("\ufeffG a\r\nF b\rX c\u2028", "G a\nF b\nX c"),
    ("G\t[0,\u00a00.5]\u3000a\u200b", "G[0, 0.5] a"),
    ("G “red car” & F ‘dog’s bowl’ & F 「猫」", 'G "red car" & F "dog’s bowl" & F 猫'),
    ("Ｇ［０，０．５）（ａ＆！ｂ）＃注", "G[0, 0.5) (a & !b)"),
    ("G【0、2秒】猫", "G[0, 2s] 猫"),
    ("ALWAYS NOT a AND Eventually b OR Next c IMPLIES a Until TRUE", "G !a & F b | X c -> a U true"),
    ("□ ¬a ∧ ◇ b ∨ ○ c → ⊥", "G !a & F b | X c -> false"),
    ("[] ~a && <> b || c => d /\\ e \\/ h", "G !a & F b | c -> d & e | h"),
    ("g[0, 1s] a & f b & x (c) & a u b", "G[0, 1s] a & F b & X c & a U b"),
    ("g x & f u g", 'G "x" & "f" U "g"'),
    ("HOLD[0, 1] FOR 1 S a", "hold for 1s a"),
    ("Cat APPEARS Between 2 sec AND 3 Seconds", "Cat appears between 2s and 3s"),
    ("a from 1,5s to 2,25 s", "G[1.5s, 2.25s] a"),
    ("a from 1s – 2s", "G[1s, 2s] a"),
    ("G[.5, 1.] a & G[5e-1, 100 %] a & G[½; +1] a & G[1 / 2 .. 1] a", " & ".join(["G[0.5, 1] a"] * 4)),
    ("G[500ms, 2½s] a & G[0:00.5, 5/2 s] a & G[٠٫٥s, 2.50s] a", " & ".join(["G[0.5s, 2.5s] a"] * 3)),
    ('G Red_Car & F "red  car"', "G Red_Car & F Red_Car"),
    ("G cafe\u0301 & F café", "G café & F café"),
    ("t-shirt->बिल्ली", '"t-shirt" -> "बिल्ली"'),
]


@pytest.mark.parametrize(("text", "same"), PRECEDENCE + PLAIN_WORDS + AS_TYPED)
def test_means_the_same(text, same):
    assert formulas(text) == formulas(same)


@pytest.mark.parametrize(
    ("text", "template"),
    [
        ("a then b then c", "hold[0, 1/3) (a&!b&!c) & hold[1/3, 2/3) (b&!a&!c) & hold[2/3, 1] (c&!a&!b)"),
        ("a then no a then a", "hold[0, 1/3) a & hold[1/3, 2/3) !a & hold[2/3, 1] a"),
        ("a then a and b", "hold[0, 1/2) (a & !b) & hold[1/2, 1] (a & b)"),
    ],
)
def test_then_is_the_papers_template_in_order(text, template):
    both = f"{template}\n{text.replace('then', 'followed by')}"
    assert equivalent(Spec.parse(text).on_grid(21, 5), Spec.parse(both).on_grid(21, 5))


@pytest.mark.parametrize(
    ("text", "line", "column", "says"),
    [
        ("", 1, 1, "no requirement"),
        ('# only\nlet a = "a"', 1, 1, "no requirement"),
        ("G a\r\nF[0, 2] b", 2, 6, "write 2s"),
        ("G[0, 150%] a", 1, 6, "ends at 100%"),
        ("G[0,5, 1] a", 1, 4, "decimal comma"),
        ("G[0,5s; 2s] a", 1, 4, "decimal comma"),
        ("a from 1,000ms", 1, 8, "thousands"),
        ("G[-1, 1] a", 1, 3, "negative"),
        ("G[1/0, 1] a", 1, 3, "divides by zero"),
        ("G[3s, 1s] a", 1, 2, "earlier time first"),
        ("G[0, 12f] a", 1, 8, "unit of time"),
        ("G[0 1] a", 1, 5, "two bounds"),
        ("G[0, 1 a", 1, 8, "Close the interval"),
        ("G (a & b\nF c", 1, 3, "never closed"),
        ("G a)", 1, 4, "Remove it"),
        ('G "red car', 1, 3, "quote is never closed"),
        ("\ufeffG a &", 1, 6, "line ends"),
        ("G a\n& F b", 2, 1, "end of that line"),
        ("G red car", 1, 7, "in quotes"),
        ("a throughout; b sometime", 1, 3, "`a throughout` and `b sometime`"),
        ("a between 1s", 1, 13, "both times"),
        ("G a $ b", 1, 5, r"`\$`"),
        ("G a\x00", 1, 4, "U.0000"),
        ('G ""', 1, 3, "names nothing"),
        ('G "\ud800"', 1, 3, "broken character"),
        ("let a = dog\nG a", 1, 9, "in quotes"),
        ('let G = "g"\nG a', 1, 5, "not an operator"),
        ('let a = "a"@0\nG a', 1, 13, "from 1"),
        ('let a = "a"\nlet A = "b"\nG a', 2, 5, "already declared on line 1"),
    ],
)
def test_errors_give_place_cause_and_fix(text, line, column, says):
    with pytest.raises(SpecError, match=says) as caught:
        Spec.parse(text)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)  # noqa: S301


def test_one_bad_line_does_not_hide_the_others():
    parsed = Spec.read("G (a\nF b\nF[0, 2] c\nG d")
    assert [error.line for error in parsed.errors] == [1, 3]
    assert [requirement.source for requirement in parsed.requirements] == ["F b", "G d"]


def test_concepts():
    spec = Spec.parse(
        'F flare_signal & G Sitting\nLET sitting = "sit down", "seated"@2 AS "a seated #1"\nF "a b"'
    )
    assert spec.concepts == ("flare_signal", "sitting", "a b")
    assert spec.concept("sitting").phrases == (Phrase("sit down"), Phrase("seated", 2))
    assert spec.concept("sitting").description == "a seated #1"
    assert spec.concept("flare_signal").phrases == (Phrase("flare signal"),)


@pytest.mark.parametrize(
    "name", ['say "hi"', "“x”", "a\\", "G", "until", "no", "3d", "a # b", "<b>&</b>", "{0}"]
)
def test_any_name_stays_one_concept(name):
    assert Spec.parse(f"G {format_name(name)}").concepts == (name,)
    assert Spec.parse(f"let a = {quote(name)}\nG a").concept("a").phrases == (Phrase(name),)
    assert Spec.parse(TEMPLATES[5].text([name])).concepts == (name,)


# One timeline for each template, a character for each third or half, then one that must fail.
@pytest.mark.parametrize(
    ("template", "good", "bad"),
    list(zip(
        TEMPLATES,
        ["10 01", "100 010 001", "11 01", "111 011 001", "110 011", "101", "101 010", "10 01 11",
         "110 001 011", "100 010 001", "001 000 111"],
        ["11 01", "100 001 010", "10 01", "111 011 011", "100 011", "111", "101 011", "10 01 10",
         "100 011 011", "100 001 001", "001 001 111"],
        strict=True,
    )),
)  # fmt: skip
def test_templates(template, good, bad):
    names = "abc"[: len(template.roles)]
    grid = Spec.parse(template.text(names)).on_grid(21, 5)

    def labels(rows):
        return {
            n: [int(r[t * len(r) // 21]) for t in range(21)] for n, r in zip(names, rows.split(), strict=True)
        }

    assert grid.diagnostics() == []
    assert grid.holds(labels(good))
    assert not grid.holds(labels(bad))


@pytest.mark.parametrize("mask", [[0] * 4 + [1] * 17, [1, 0, 1, 1, 0], [1, 1]])
def test_a_masks_spec_accepts_that_mask_alone(mask):
    grid = Spec.parse(from_mask("red car", mask)).on_grid(len(mask), 5)
    assert grid.holds({"red car": mask})
    assert not any(
        grid.holds({"red car": [v ^ (t == k) for t, v in enumerate(mask)]}) for k in range(len(mask))
    )


def test_a_mask_must_be_binary():
    with pytest.raises(TSGError, match="each 0"):
        from_mask("a", [0, 2])
