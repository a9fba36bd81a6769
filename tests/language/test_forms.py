"""Each plain-word form: the clips that pass and fail it, and the other wordings that mean the same."""

import json
from pathlib import Path

import pytest
from support.semantics import stored_formulas

from tsg_core import Spec, SpecError
from tsg_core.language.explain import explain
from tsg_core.language.forms import FORMS
from tsg_core.language.read_back import read_back
from tsg_core.logic.grid import equivalent
from tsg_core.logic.notation import format_formula
from tsg_core.models import LTX, MINIMAX_H3, TimedSpec

# A clip is 11 frames, half a second apart. A letter is the concept that starts with it, + is all and . none.
CLIPS = [
    ("bus always", ["bbbbbbbbbbb"], ["bbbbbbbbbb."]),
    ("never rain", ["..........."], [".....r....."]),
    ("bus 2-4s", ["....bbbbb..", "bbbbbbbbbbb"], [".....bbbb..", "....bbbb...", "....bb.bb.."]),
    ("bus frames 16-48", ["..bbbbb...."], ["...bbbb....", "..bbbb....."]),
    ("bus for the first 2 seconds", ["bbbbb......"], ["bbbb.......", ".bbbbbbbbbb"]),
    ("bus during the last third", [".......bbbb"], ["........bbb"]),
    ("bus for the last three seconds", ["....bbbbbbb"], [".....bbbbbb"]),
    ("bus in the second half", [".......bb.."], ["bbbbbb.....", ".......b.b."]),
    ("bus in the last second", ["........bb.", ".........bb"], [".......bb..", "..........b"]),
    ("no bus in the second half", ["bbbbb......"], ["..........b"]),
    ("red bus at the start", ["rr........."], ["r..........", ".rrrrrrrrrr"]),
    ("red bus at the end", [".........rr"], ["..........r", "rrrrrrrrrr."]),
    ("bus only 2-4s", ["....bbbbb.."], ["...bbbbbb..", "....bbbbbb.", "....bbbb..."]),
    ("bus only after 2s", ["....bbbbbbb"], ["bbbbbbbbbbb", "..........."]),
    ("bus only 3-5s", ["......bbbbb"], ["b.....bbbbb"]),
    ("bus only in the first half", [".bb........"], [".bb..b.....", "..........."]),
    ("bus only at 2.2s", ["....b......"], ["....bb.....", "...bb......"]),
    ("bus for 2s", ["bbbbb......", "......bbbbb"], ["bbbb.bbbb.b"]),
    ("bus for 1s in the second half", ["......bbb.."], ["bbbbbbb...."]),
    ("bus by 2s", ["....b......", "b.........."], [".....bbbbbb"]),
    ("no bus by 2s", [".....bbbbbb"], ["....b......"]),
    ("bus twice", ["b.b........", "bb..bb..bbb"], ["bbbbbbbbbbb", "..bbb......"]),
    ("bus three times", ["b.b.......b"], ["bb......bbb"]),
    ("bus exactly twice", ["b.b........"], ["b.b.b......", "b.........."]),
    ("bus enters at 2s", ["....bbbbbbb"], ["bbbbbbbbbbb", "....bbbbbb."]),
    ("bus walks in after 2s", [".......bbbb"], ["...bbbbbbbb"]),
    ("bus exits in the last second", ["bbbbbbbb...", "bbbbbbbbbb."], ["bbbbbbb....", "bbbbbbbbbbb"]),
    ("bus appears at 1s and leaves at 3s", ["..bbbb....."], ["..bbbbb....", ".bbbbb.....", "..b.bb....."]),
    (
        "bus appears 1-2s and leaves 3-4s",
        ["..bbbb.....", "....bbbb..."],
        ["..bbb......", "..bbbbbbb..", ".bbbbb.....", "..b.bbb....", "..bbbb...b."],
    ),
    ("bus leaves at 1s and returns at 3s", ["bb....bbbbb"], ["bb.........", "bbbbbbbbbbb"]),
    ("bus before taxi", ["..b.....t..", "bb+++++++++"], ["+++++++++++", "t.b.t......", "bbbbbbbbbbb"]),
    ("wipers only during snow", ["ss++sss...."], ["sssssssssss", "ss++w......"]),
    (
        "egg, then chick, then hen",
        ["eeeeccchhhh", ".ee.cc..hh."],
        ["eeeehhhcccc", "eeeeccchhhe", "eehecc.hhhh"],
    ),
    ("no cat then dog", [".....dddddd"], ["ccccc++++++"]),
    ("day then night", ["dddddnnnnnn", "ddd++.nnn.."], ["nnddd.nnndd", "ndddddnnnnn", "dddddnnnnn+"]),
    ("cat and dog leave at 2s", ["++++......."], ["++++ddddddd", "cccc......."]),
    ("cat and dog appear 1-3s", ["..cc+++++++"], ["dddd+++++++"]),
    ("cat and dog only 2-4s", ["....+++++.."], ["d...+++++.."]),
    ("day until 3s then night", ["ddddddnnnnn"], ["dddddnnnnnn", "ddddd+nnnnn", "ddddddnnnn."]),
    (
        "ant followed by bee",
        ["abbbbbbbbbb", "aaaaaaaaaab", "..aa++bb...", "aa...bb...."],
        ["bbaaabbbaaa", "aabbaabbbbb", "bbbbbaaaaaa", "aaaaaaaaaaa", "+++++++++++"],
    ),
    ("ant followed by bee followed by ant", ["abbbbbbbbba"], ["abbbbbbbbbb", "abababababa"]),
    ("dog then dog and cat", ["ddddd++++++"], ["+++++++++++", "dddddcccccc"]),
    (
        "either ant or bee during the last third",
        ["++.....aaaa", ".......bbbb"],
        [".......aabb", ".......++++"],
    ),
    ("0-2s: ant runs\n2-5s: bee flies", ["aaaabbbbbbb"], ["aaaa+bbbbbb", "aaaaabbbbbb", "+++++++++++"]),
    ("0-1s: ant runs\n3-4s: bee flies", ["aaa...bbb.."], ["aaaa..bbb..", "aaa...bbbbb"]),
    ("0-3s: ant runs\n2-5s: bee flies", ["aaaa+++bbbb"], ["aaaabbbbbbb"]),
    ("3-4s: ant runs\n0-1s: Ant runs.", ["aaa...aaa.."], ["aaaaaaaaa..", "aaa........"]),
    ("0-4s: ant runs\n1-2s: ant runs", ["aaaaaaaaa.."], ["aaaaaaaaaaa"]),
    ("0-4s: ant runs\nthe last second: bee flies", ["aaaaaaaabbb"], ["aaaaaaaa+bb"]),
]


def labels(spec, clip):
    return {name: [frame in (name[0].lower(), "+") for frame in clip] for name in spec.concepts}


@pytest.mark.parametrize(("text", "passing", "failing"), CLIPS, ids=[row[0] for row in CLIPS])
def test_clips(text, passing, failing):
    spec = Spec.parse(text)
    grid = spec.on_grid(11, 5)
    grid.require_usable()
    for clip in passing + failing:
        verdicts = explain(grid, labels(spec, clip))
        assert grid.holds(labels(spec, clip)) == all(line.holds for line in verdicts) == (clip in passing), (
            clip
        )


@pytest.mark.parametrize("text", [row[0] for row in CLIPS] + [form.example for form in FORMS.values()])
@pytest.mark.parametrize(("length", "fps", "model"), [(129, 25, LTX), (39, 7, MINIMAX_H3)])
def test_the_formula_that_is_shown_means_the_same(text, length, fps, model):
    grid = TimedSpec(Spec.parse(text), length, fps, model).grid()
    shown = "\n".join(format_formula(line.formula, grid.clock) for line in grid.spec.requirements)
    assert equivalent(grid, TimedSpec(Spec.parse(shown), length, fps, model).grid())


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_row_of_the_table_reads_its_own_example(form):
    (line,) = Spec.parse(form.example).requirements
    assert line.plain.form is form
    assert read_back(line).endswith(".") and "{" not in read_back(line)


# The first of each group is written with operators, or in a wording that CLIPS has.
WORDINGS = """
G[2s, 4s] bus; bus 2s–4s; bus 2 - 4 s; bus 2 to 4 seconds; bus from 2 to 4 seconds; bus between 2 and 4 sec
    bus from two to four seconds; bus from second 2 to second 4; bus seconds 2-4; bus 0:02-0:04; bus 2~4秒
    bus 00:00:02 - 00:00:04; bus 2到4秒; bus ２～４秒; bus 2000-4000ms; bus 40-80%; bus (2-4s); bus [2s, 4s]
    bus: 2-4s; The bus is visible 2-4s.; bus frames 32-64; bus from frame 32 to frame 64; - bus during 2-4s
G[2s, 4s] 猫; 猫2-4秒; 猫 2秒-4秒
G[2s, 1] bus; bus 2s-end; bus 2s+; bus from 2s on; bus from 2 seconds onwards; bus for the last three seconds
    bus frames 32-81; bus during the final 3s of the video
G[0, 1.5s] bus; bus for the first one and a half seconds; bus the opening 1.5s; bus for the first 25 frames
G[1/3, 2/3) bus; bus during the middle third; bus throughout the second third of the clip
G[3/4, 1] bus; bus for the final quarter; bus during the 4th quarter; bus for the last 25%
hold[1/2, 1] bus; bus in the 2nd half; bus in the latter half of the video; a bus is seen in the last half
hold[4s, 1] bus; bus in the final second; bus within the last 1s
G[4.5s, 1] bus; bus at the very end; the bus at the end; bus at the end of the clip; bus in the end
    bus at the end; bus just before the end
G[0, 0.5s] bus; bus in the beginning; a bus at the start; bus at first
G bus; bus the whole time; bus all the time; bus for the entire clip; bus is always there; bus until the end
    bus throughout the video; bus from start to finish; bus at all times; the bus always; bus never leaves
G !rain; rain never; never any rain; no rain ever; no rain at all; rain never appears; no rain the whole time
G "red sports car"; red sports car throughout; A red sports car always.; always red sports car
G[2s, 4s] "man at the door"; the man at the door 2-4s
G[2s, 4s] "picture frame"; picture frame 2-4s
G[2s, 4s] "twice"; "twice" 2-4s
G "3d printer"; 3d printer throughout
G "autumn leaves"; autumn leaves throughout
G "end of the road"; the end of the road throughout
G ("red car" & !"blue van"); a red car and no blue van throughout
bus only 2-4s; bus 2-4s only; bus is only visible from 2 to 4 seconds; bus only between 2s and 4s
bus only in the first half; bus only appears in the first half; bus appears only in the 1st half
hold for 1s bus; bus for a second; bus for one second; bus for at least 1 sec; bus stays for 16 frames
F[0, 2s] bus; bus within 2s; bus by the 2 second mark; bus by frame 32; bus no later than two seconds
bus twice; bus 2 times; bus 2x; bus at least twice; bus appears two times or more
bus appears at 2s; a bus enters at 2s; bus arrives at 0:02; bus comes in at about 2 seconds
    bus only appears at 2s; bus appears only at 2s; a bus shows up at 2s; show the bus at 2s
    At 2s, a bus enters; bus enters in frame 32
    the bus suddenly appears 2 seconds in; bus walks into the frame at 2s; bus enters the scene at frame 32
bus leaves at 4s; The bus leaves at 4s.; bus disappears at 4s; bus vanishes at four seconds
    bus exits the frame at 4s; bus exits at 1s before the end
bus appears between 1s and 3s; bus enters between 1 and 3 seconds; bus arrives 1-3s
bus appears at 1s and leaves at 3s; the bus enters at 1s, then exits at 3s.; bus arrives at 1s, vanishes at 3s
bus before taxi; taxi after bus; a bus appears before the taxi; the taxi comes after the bus
wipers only during snow; wipers only while snow; wipers only when there is snow; wipers never without snow
egg then chick then hen; egg, chick, then hen; first an egg, then a chick, and finally a hen.
    egg and then chick and then hen
G[0, 2s) !cat; no cat appears before 2s; don't show the cat before 2s; Don’t show a cat until 2s
    the cat does not appear before 2s; hide the cat until 2s; before 2s no cat; before 2s, never any cat
    without the cat before 2s; keep the cat out until 2s; the cat can't be seen before 2s; cat not before 2s
    there is no cat before 2s; the cat stays away until 2s
G[3s, 1] !rain; without rain after 3s; after 3s no rain; no more rain after 3s; after 3s the rain is gone
    rain is no longer visible from 3s; remove the rain after 3s
G[2s, 4s] !rain; from 2s to 4s no rain; 2-4s no rain; 2-4s: no rain; [2-4s] No rain.
G[2s, 3s] logo; logo for 1s starting at 2s; logo for 1s from 2s
G (cat & dog & owl); cat, dog and owl throughout; both the cat, the dog, and the owl always
G !(cat | dog | owl); never cat, dog or owl; no cat, no dog, no owl throughout
F[0, 1/2) !cat; no cat sometime in the first half
G[1s, 3s] !cat; no cat appears from 1s until 3s
G[1s, 3s] keep; the keep is visible 1-3s; keep is visible 1-3s
G dog; no dog leaves; the dog won't leave; dog doesn't ever leave
G !(cat | dog); neither cat nor dog; cat and dog never appear; never cat or dog; no cat or dog at any time
G !(cat & dog); never cat and dog together; cat and dog never together; not both cat and dog
    not (cat and dog) throughout
G (man & !hat); a man without a hat throughout; man with no hat always; man but not hat throughout
G (cat & dog); always cat and dog; always the cat and the dog; no cat or dog leaves
G[1s, 3s] bus; bus from 1 to 3 seconds; the bus from 1 to 3 seconds
G[0.5s, 3s] bus; bus from 0.5 to 3s; bus between 0.5 and 3 seconds
G[1/2, 4s] bus; bus from 1/2 to 4s; bus from 0.5 to 80%
G[1.5s, 2s) bus; bus just before 2s; bus right before frame 32
bee leaves between 30% and 2/3; the bee leaves between 30% and 2/3; bee leaves between 1.5s and 2/3
rain appears at 1s and leaves at 4s; rain starts at 1s and stops at 4s; rain appears at 1s for 3s
    rain appears for 3s at 1s; rain appears at 1s until 4s; rain begins at 1s and lasts for 3 seconds
cat leaves at 2s and returns at 3s; cat leaves at 2s for 1s; cat stops at 2s and starts again at 3s
day until 3s then night; day until 3s, then night; day then night at 3s; day for 3s and then night
    day 0-3s then night 3-5s; day then night for the last 2 seconds
0-2s: a dog runs; [0-2s] a dog runs; (0-2s) a dog runs; [0s–2s]: a dog runs; （0～2秒）：a dog runs
    0-2s a dog runs; 0:00-0:02 a dog runs; from 0 to 2 seconds: a dog runs; frames 0-32: a dog runs
    the first 2 seconds: a dog runs; - 0-2s - a dog runs; **0-2s:** a dog runs; (0-2s: a dog runs)
    1. 0-2s: a dog runs; 【0-2秒】a dog runs; Shot 1 (0-2s): a dog runs; **Scene 2:** 0-2s: a dog runs
    Intro [0-2s]: a dog runs
"""
GROUPS = [group.split("; ") for group in WORDINGS.strip().replace("\n    ", "; ").splitlines()]


@pytest.mark.parametrize(("text", "same"), [(text, group[0]) for group in GROUPS for text in group[1:]])
def test_other_wordings(text, same):
    grid = Spec.parse(text).on_grid(21, 5)
    grid.require_usable()
    assert equivalent(grid, Spec.parse(same).on_grid(21, 5))


def test_a_line_that_ends_in_always_or_a_bracket_is_whole():
    lines = ["bus always", "[0-2s] a dog runs", "van (2-4s)", "cat appears at 2s!", "taxi twice"]
    assert [line.source for line in Spec.parse("\n".join(lines)).requirements] == lines


def test_frames_follow_the_videos_rate():
    (window,) = TimedSpec(Spec.parse("bus frames 24-48"), 97, 24, LTX).grid().windows()
    assert (window.first, window.last) == (3, 6)


@pytest.mark.parametrize(("frames", "seconds"), [(21, 5), (13, 3.84), (31, 5), (9, 8)])
def test_an_end_is_a_hold_that_touches_it(frames, seconds):
    grid = Spec.parse("the bus at the end").on_grid(frames, seconds)
    held = Spec.parse("hold bus").on_grid(frames, seconds)
    for run in range(frames):
        clip = {"bus": [frame >= frames - run for frame in range(frames)]}
        assert grid.holds(clip) == held.holds(clip)


@pytest.mark.parametrize(
    "text",
    [
        "cat jumps at 2s",
        "bus teleports after 2s",
        "birds fly away at 2s",
        "the candle goes out at 3s",
        "dog barks twice",
        "lightning strikes at 2s",
        "the building collapses 2-4s",
        "cat jumped at 2s",
        "a man sits then stands",
        "cat climbs onto the table in the last second",
    ],
)
def test_a_listed_verb_is_never_part_of_a_name(text):
    with pytest.raises(SpecError, match=r"looks like a verb.* Try `"):
        Spec.parse(text)


@pytest.mark.parametrize(
    "name",
    [
        "two dogs",
        "street lights",
        "red sports cars",
        "hot air balloons",
        "running water",
        "ocean waves",
        "sea turtles",
        "sports drink",
    ],
)
def test_a_plural_is_not_taken_for_a_verb(name):
    assert Spec.parse(f"{name} at 2s").concepts == (name,)


def test_a_broken_order_is_explained_by_what_was_seen():
    spec = Spec.parse("ant followed by bee")
    (line,) = explain(spec.on_grid(11, 5), labels(spec, "bbaaabbb..a"))
    assert line.words.endswith(
        "“ant followed by bee” was required, but ant is seen from 1.0 s to 2.0 s and at 5.0 s; "
        "bee is seen from 0.0 s to 0.5 s and from 2.5 s to 3.5 s"
    )


def test_stored_specs_keep_their_formulas():
    stored = Path(__file__).parents[1] / "fixtures" / "v2" / "specs.json"
    for case in json.loads(stored.read_text(encoding="utf-8")):
        grid = Spec.parse(case["text"]).on_grid(21, 5)
        assert stored_formulas(grid) == case["formulas"]


@pytest.mark.parametrize(
    "text", ["no one is in the room", "no rain falls", "nothing moves", "no wind, calm lake"]
)
def test_a_sentence_that_tells_of_more_than_an_absence_stays_a_sentence(text):
    assert Spec.parse(f"0-2s: {text}").concepts == (text,)


@pytest.mark.parametrize("text", ["rain-free throughout", "zero people 1-2s", "a cat that isn't black 1-2s"])
def test_a_negation_is_never_part_of_a_name(text):
    with pytest.raises(SpecError, match="denies something"):
        Spec.parse(text)
