"""A spec divided among chained clips."""

import random
from itertools import cycle, repeat

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.semantics import SEEDED, formulas

from tsg_core import Spec
from tsg_core.chain import ChainedSpec
from tsg_core.chain.wording import describe_chain, describe_part
from tsg_core.errors import TSGError
from tsg_core.language.insertion import prompt_with_sentences
from tsg_core.logic.notation import format_formula
from tsg_core.logic.solver import Solver
from tsg_core.models import LTX, MINIMAX_H3, WAN, TimedSpec

SENTENCES = "0-5s: a baker kneads dough\n5-10s: he opens the oven\n10-15s: steam rises"
FORMS = [
    "cat appears between 6s and 8s",
    "cat appears between 4s and 7s\ndog leaves at 12s",
    "cat appears between 2s and 3s and leaves between 11s and 13s",
    "red then green then blue then white",
    "egg followed by chick followed by hen",
    "bus before taxi",
    "bus three times",
    "bus only twice",
    "bus for 7s",
    "wipers only during snow",
    "cat or dog throughout",
    "flare or hiker sometime after 2.5s",
    "flash sometime before 3s\nG (flash -> F[0, 4s] smoke)",
    "dog & dog U[3s, 6s] (!dog U[3s, 5s] G dog)",
    SENTENCES,
]
USUAL = (241, 81, 1, WAN)
OTHER_LAYOUTS = [(241, 81, 16, WAN), (241, 49, 0, WAN), (241, 97, 9, LTX), (241, 90, 1, MINIMAX_H3)]


def chain(text, length=241, clip_length=81, overlap=1, model=WAN, choice=0):
    return ChainedSpec.of(TimedSpec(Spec.parse(text), length, 16, model), clip_length, overlap, choice)


def asked(whole):
    return [part.spec.text for part in whole.parts]


def joined_at_random(whole, rng):
    """Each clip is any timeline that meets its own part, with no regard for the others."""
    rows = {name: [] for name in whole.spec.concepts}
    for link, part in zip(whole.links, whole.parts, strict=True):
        grid, share = part.grid(), rng.choice([0, 0.5, 1])
        grid.require_usable()
        wishes = {name: [rng.random() < share for _ in range(grid.frames)] for name in rows}
        circuit, _, root = grid.compiled
        clip = wishes | Solver(circuit).example([root], {name: wishes[name] for name in part.spec.concepts})
        for name, row in rows.items():
            row += clip[name][link.lead :][: len(link.adds)]
    return rows


@pytest.mark.parametrize(("text", "layout"), [*zip(FORMS, repeat(USUAL)), *zip(FORMS, cycle(OTHER_LAYOUTS))])
def test_clips_that_meet_their_parts_meet_the_whole(text, layout):
    whole, rng = chain(text, *layout), random.Random(0)
    grid = whole.grid()
    assert all(grid.holds(joined_at_random(whole, rng)) for _ in range(3))


@settings(SEEDED, max_examples=80)
@given(formulas(), st.sampled_from([(17, 1), (21, 6), (13, 0), (25, 9)]), st.integers(0, 99))
def test_so_do_the_parts_of_any_formula(formula, layout, seed):
    try:
        whole = chain(format_formula(formula), 49, *layout, choice=seed)
    except TSGError:
        assume(False)
    rng = random.Random(seed)
    assert all(whole.grid().holds(joined_at_random(whole, rng)) for _ in range(3))


def test_seconds_are_those_of_the_finished_video():
    assert asked(chain("cat only 6-7s")) == [
        "G[0s, 5s] !cat",
        "G[1s, 2s] cat & G[0s, 0.75s] !cat & G[2.25s, 5s] !cat",
        "G[0s, 5s] !cat",
    ]
    # Clip 2 starts at frame 64, or 4 s.
    assert asked(chain("cat 6-7s", 209, overlap=17)) == ["", "G[2s, 3s] cat", ""]
    assert asked(chain("cat in the last second", 200))[2].startswith("hold[1.5s, 2.5s]")


@pytest.mark.parametrize(
    ("layout", "starts", "lengths"),
    [
        ((241, 81, 1), [0, 80, 160], [81, 81, 81]),
        ((225, 81, 8), [0, 73, 146], [81, 81, 81]),
        ((201, 81, 1), [0, 80, 160], [81, 81, 41]),
        ((49, 81, 1), [0], [49]),
    ],
)
def test_the_clips_cover_the_video(layout, starts, lengths):
    whole = chain("dog throughout", *layout)
    assert [(link.start, link.length) for link in whole.links] == list(zip(starts, lengths, strict=True))
    assert whole.clock().seconds == whole.seconds
    assert whole.length_after(len(starts)) == layout[0]


def test_a_sometime_is_asked_of_one_clip():
    assert asked(chain("cat sometime")) == ["", "F[0.25s, 5s] cat", ""]


def test_a_phase_is_shown_by_every_clip_in_its_share():
    first, middle, last = (part.for_prompt("")[0].spec.concepts for part in chain("day then night").parts)
    assert (first, middle, last) == (("day",), ("day", "night"), ("night",))


def test_a_moment_inside_one_clip_is_left_to_it():
    part = chain("cat appears between 6s and 8s").parts[1].grid()
    for first, holds in [(3, False), (4, True), (12, True), (13, False)]:
        assert part.holds({"cat": [frame >= first for frame in range(21)]}) == holds


@pytest.mark.parametrize(("choice", "name"), [(0, "cat"), (1, "dog"), (2, "cat")])
def test_an_either_or_is_chosen_once(choice, name):
    assert asked(chain("cat or dog throughout", choice=choice)) == [f"G[0s, 5s] {name}"] * 3


def test_a_prompt_may_lack_what_its_clip_does_without():
    first, second, _ = chain("dog throughout\ncat appears at 7s").parts
    assert first.for_prompt("a dog")[0].spec.concepts == ("dog",)
    assert first.for_prompt("a dog and cats")[0].spec.concepts == ("dog", "cat")
    assert second.for_prompt("a dog")[0].spec.concepts == ("dog", "cat")


def test_a_concept_due_at_the_join_may_wait_with_a_warning():
    part, (warning,) = chain("day until 5s then night").parts[0].for_prompt("a town by day")
    assert part.spec.text == "G[0s, 4.75s] day"
    assert "night is due in the last frame of clip 1" in warning


def test_each_clip_gets_only_its_own_sentences():
    prompts = [prompt_with_sentences(part.for_prompt("")[0].spec, "") for part in chain(SENTENCES).parts]
    assert prompts == ["a baker kneads dough.", "he opens the oven.", "steam rises."]


def test_a_sentence_of_another_clip_is_not_found_inside_this_ones():
    part = chain("0-5s: snow\n5-15s: snow falls").parts[1]
    assert part.for_prompt("snow falls.")[0].spec.concepts == ("snow falls",)


def labels(whole, **spans):
    times = [whole.clock().time(frame) for frame in range(whole.clock().frames)]
    return {name: [any(a <= time <= b for a, b in own) for time in times] for name, own in spans.items()}


@pytest.mark.parametrize(
    ("text", "seen", "clip"),
    [
        ("cat throughout", [(0, 4.5), (5.25, 15)], 1),
        ("cat throughout", [(0, 5), (6, 15)], 2),
        ("cat throughout", [(0, 14)], 3),
        ("cat throughout", [(0, 7)], 2),
        ("cat sometime", [], 2),
        ("cat appears between 6s and 8s", [(9, 15)], 2),
        # It came when the spec allows, though not in the clip that was asked, and then it left.
        ("cat appears between 4s and 9s", [(4.5, 12)], 3),
    ],
)
def test_the_clip_to_redo(text, seen, clip):
    whole = chain(text)
    assert not whole.grid().holds(labels(whole, cat=seen))
    assert whole.clip_to_redo(labels(whole, cat=seen), [1]) == clip


def test_the_user_is_told_each_clips_part():
    whole = chain("dog until 7s\ncat appears at 12s")
    assert (
        describe_chain(whole).splitlines()[2]
        == "Clip 3: 10.0 s to 15.0 s, 81 frames; its prompt must name cat."
    )
    assert "Line 1: dog is present" in describe_part(whole, 2)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: chain("dog throughout", clip_length=80), "Use 77 or 81"),
        (lambda: chain("dog throughout", overlap=81), "cannot share 81"),
        (lambda: chain("dog throughout", 801, overlap=80), "limit is 200"),
        (lambda: chain("dog at 16s"), "past the end"),
        (lambda: chain("dog throughout").part(4), "clips 1 to 3"),
        (lambda: chain("dog throughout").next_clip(80, 81), "one of 81, 161"),
        (lambda: chain("dog throughout").next_clip(81, 80), "Clip 2 should have 81"),
        (lambda: ChainedSpec.of(chain("dog throughout"), 81), "already split"),
        (lambda: chain("dog throughout").for_prompt("a dog"), "TSG Clip Spec"),
    ],
)
def test_refusals(act, message):
    with pytest.raises(TSGError, match=message):
        act()
