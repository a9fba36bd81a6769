"""Spec from Prompt, with scripted replies: every result is usable, or there is an error that says why not."""

from fractions import Fraction

import pytest
import regex
from support.video_qa import CLIP, KINDS, tiny_vlm
from support.vlms import ScriptedVLM

from tsg_core.bench.cases import load_cases
from tsg_core.bench.drafted_specs import attempt, compare, sample, summarise
from tsg_core.drafting.constrained import ConstrainedDecoder
from tsg_core.drafting.examples import LESSON
from tsg_core.drafting.storyboard import NO_TIMING, pattern
from tsg_core.drafting.timing import NoTiming, gives_seconds, has_timing
from tsg_core.drafting.words import candidates
from tsg_core.drafting.writer import NoUsableSpec, SpecWriter
from tsg_core.errors import TSGError
from tsg_core.logic.spec import Spec
from tsg_core.steering.pieces import TokenText

PROMPT = "A dog sits by a red door. After 2 seconds a cat or a bird joins it, and later the door is open."
# How a faultless model would answer each category; {0} is the template's first role.
IDEAL = {
    "2st": "start: {0}\nthen: {1}",
    "tst": "start: {0}\nthen: {1}\nthen: {2}",
    "oe2": "start: {0}\nthen: {0}, {1}",
    "oe3": "start: {0}\nthen: {0}, {1}\nthen: {0}, {1}, {2}",
    "hwo": "start: {0}\nthen: {0}, {1}\nthen: {1}",
    "exr": "start: {0}\nthen: nothing\nthen: {0}",
    "rsr": "start: {0}\nthen: {1}\nthen: {0}",
    "pst": "always: {2}\nstart: {0}\nthen: {1}",
    "trg": "start: {0}\nthen: {0}, {2}\nthen: {1}, {2}",
    "afs": "start: {0}\nthen: {1} or {2}",
    "aec": "always: {2}\nstart: nothing\nthen: {0} or {1}",
}


def write(*replies, prompt=PROMPT, length=81):
    return SpecWriter(ScriptedVLM(list(replies)), length).write(prompt)


def requirements(draft):
    return [requirement.source for requirement in draft.spec.requirements]


def ideal_reply(case):
    words = [concept.phrases[0].words.lower() for concept in Spec.parse(case.spec).vocabulary.values()]
    return IDEAL[case.category].format(*(w.split()[-1] if w.count(" ") > 1 else w for w in words))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("start: dog\nthen: cat", ["dog then cat"]),
        ("always: dog", ["dog throughout"]),
        ("start: dog\nthen: dog", ["dog throughout"]),
        ("start: dog\nat 2s: dog, cat", ["dog throughout", "cat appears at 2s"]),
        ("at 2.5s: cat", ["cat appears at 2.5s"]),
        ("start: dog\nat 1s: nothing\nthen: cat", ["dog leaves at 1s", "cat appears at 3s"]),
        ("start: nothing\nat 1s: cat\nat 2s: nothing", ["G[0s, 1s) !cat", "G[1s, 2s) cat", "G[2s, 1] !cat"]),
        (
            "always: dog\nstart: dog\nat 2s: cat or bird",
            ["dog throughout", "G[0s, 2s) (!cat & !bird)", "G[2s, 1] (cat & !bird) | G[2s, 1] (bird & !cat)"],
        ),
        ("start: cat or bird", ["G[0, 1] (cat & !bird) | G[0, 1] (bird & !cat)"]),
        ('Sure!\n```\n1. **Start:** The "Red Door".\n- Then: a cat\n```\nDone.', ["red_door then cat"]),
        ("start: dog\nthen: joins", ["dog then joins"]),
    ],
)
def test_a_storyboard_becomes_these_lines(reply, expected):
    assert requirements(write(reply)) == expected


def test_a_description_is_kept_only_if_it_holds_the_words():
    spec = write("start: sits (a sitting person)\nthen: open (a door, wide open or ajar)").spec
    assert spec.concept("sits").description == "sits"
    assert spec.concept("open").description == "a door, wide open or ajar"


def test_a_share_of_the_clip_stays_a_share():
    draft = write("start: dog\nat 75%: nothing", prompt="A dog is gone for the last quarter.")
    assert requirements(draft) == ["dog leaves at 3/4"]


def test_a_short_clip_gets_stages_that_fit():
    draft = write("start: dog\nthen: cat", length=9)
    assert requirements(draft) == ["G[0, 1/2) (dog & !cat)", "G[1/2, 1] (cat & !dog)"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("start: dog\nthen: kitten", '"kitten" is not in the prompt'),
        ("start: dog\nthen: do", '"do" is not in the prompt'),
        ("start: dog\nthen: .,", "is not in the prompt"),
        ("A lovely scene.", "no storyboard"),
        ("start: nothing\nthen: nothing", "shows nothing"),
        ("start: dog\nat 9s: cat", "past the end"),
        ("start: dog\nat 50%: cat", "no such time"),
        ("start: dog\nat 3s: cat\nat 1s: bird", "not in order"),
        ("always: cat\nstart: dog\nthen: cat or bird", "both certain"),
        ("start: dog\nat 0.01s: cat", "unsatisfiable"),
        ("start: dog\nthen: cat\n" * 4, "at most 6"),
    ],
)
def test_a_fault_is_put_to_the_model_a_bounded_number_of_times(reply, fault):
    vlm = ScriptedVLM([reply, "start: dog\nthen: cat"])
    assert len(SpecWriter(vlm).write(PROMPT).replies) == 2
    message, history = vlm.asked[1]
    assert fault in message
    assert history[-1][1] == reply
    with pytest.raises(NoUsableSpec, match=f"3 tries.*{fault}"):
        write(reply, reply, reply)


@pytest.mark.parametrize(
    "prompt",
    [
        "A dog in a park.",
        "A red sports car, 4k, cinematic, 35mm, 1980s style",
        "Autumn leaves on a wet street, 70s film look",
        "First-person view of a second-hand bookshop",
        "A third-person shot of a half-open door at the end of a corridor",
        "A 5 second video of a cat",
        "A woman turns her head and smiles",
        "一只猫在草地上",
    ],
)
def test_a_prompt_with_no_timing_is_refused_without_a_model(prompt):
    with pytest.raises(NoTiming, match="no timing"):
        write(prompt=prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "A cat appears.",
        "Green, then red.",
        "A dog at 2.5s",
        "In the fourth second, a bus",
        "A dog leaves the room",
        "The light turns green",
        "A rose for the first half and a tulip for the rest",
        "Un chien, puis un chat",
        "两秒后，一只猫",
    ],
)
def test_timing_is_recognised(prompt):
    assert has_timing(prompt)


def test_the_model_may_find_no_timing():
    with pytest.raises(NoTiming, match="scripted found no timing"):
        write("No timing.")


@pytest.mark.parametrize(
    ("prompt", "error"), [(" \n", "empty"), ("then " * 900, "limit"), ("Then.", "nothing")]
)
def test_unusable_prompts(prompt, error):
    with pytest.raises(TSGError, match=error):
        write(prompt=prompt)


@pytest.mark.parametrize(
    "prompt",
    [PROMPT, "A (tabby:1.2) cat's toy_box, then a CAFÉ—ＤＯＧ", "狗坐着，然后cat出现", "कुत्ता then बिल्ली"],
)
def test_every_word_on_offer_can_be_steered_on(prompt):
    text = TokenText(list(prompt.replace(" ", "▁")))
    assert len(candidates(prompt)) > 1
    for words in candidates(prompt):
        spec = write(f"always: {words}", prompt=prompt).spec
        assert text.find(spec.concept(spec.concepts[0]).phrases[0].words)


def test_a_faultless_model_would_reproduce_the_benchmark():
    cases = load_cases()
    assert [case.id for case in cases if not has_timing(case.prompt)] == []
    assert all(regex.fullmatch(pattern(case.prompt), ideal_reply(case)) for case in sample(cases, 1, 0))
    outcomes = [attempt(SpecWriter(ScriptedVLM([ideal_reply(case)])), case) for case in sample(cases, 2, 0)]
    assert summarise(outcomes)["all"]["equivalent"]["hits"] == 22


def test_the_examples_are_valid_and_are_not_benchmark_cases():
    for message, reply in LESSON:
        prompt = message.rpartition("Prompt: ")[2]
        assert regex.fullmatch(pattern(prompt), reply)
        assert all(prompt not in case.prompt for case in load_cases())
        assert reply == NO_TIMING or write(reply, prompt=prompt).spec.on_grid(21, Fraction(5)).satisfiable()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'let a = "small bird"\nlet b = "cow"\nhold[0, 1/2) (!a & b)\nhold[1/2, 1] (a & b)',
            (True, True, True),
        ),
        ("hold[0, 1/2) (bird & !cow)\nhold[1/2, 1] (bird & cow)", (True, True, False)),
        ("hold[0, 1/2) (cow & !drizzle)\nhold[1/2, 1] (cow & drizzle)", (False, True, False)),
        ("cow then bird", (True, False, False)),
        ("cow throughout", (False, False, False)),
    ],
)
def test_equivalence_needs_the_right_words_in_the_right_roles(text, expected):
    case = next(case for case in load_cases() if case.id == "oe2-201")
    outcome = compare(case, Spec.parse(text))
    assert (outcome.concepts, outcome.timing, outcome.equivalent) == expected


def test_the_sample_is_seeded_and_stratified():
    drawn = sample(load_cases(), 3, seed=0)
    assert [case.category for case in drawn] == [category for category in IDEAL for _ in range(3)]
    assert drawn == sample(load_cases(), 3, seed=0) != sample(load_cases(), 3, seed=1)


def test_only_a_prompt_with_seconds_may_be_given_seconds():
    assert not gives_seconds("A dog in the first third and a cat for the second.")
    assert not regex.fullmatch(pattern("A dog, then a cat."), "start: dog\nat 2s: cat")


@pytest.mark.parametrize("kind", KINDS)
def test_even_random_weights_keep_to_the_pattern(kind, tmp_path_factory):
    decoder = ConstrainedDecoder(tiny_vlm(kind, tmp_path_factory), LESSON[1:2])
    assert decoder.reply("?", (), r"start: (猫|狗)\nthen: café", 40) in (
        "start: 猫\nthen: café",
        "start: 狗\nthen: café",
    )


@pytest.mark.parametrize("kind", KINDS)
def test_cached_decoding_gives_the_logits_of_a_whole_pass_even_after_pictures(kind, tmp_path_factory):
    vlm, seen = tiny_vlm(kind, tmp_path_factory), []
    with vlm.running():
        expected = vlm.model(**vlm.encode(vlm.chat("A cat?", history=LESSON[1:3]) + "xz")).logits[0, -1]
    vlm.generate("?", CLIP.frames[:4], max_new_tokens=1)
    decoder = ConstrainedDecoder(vlm, LESSON[1:2])
    with vlm.model.lm_head.register_forward_hook(lambda module, args, out: seen.append(out[0, -1])):
        for _ in range(2):
            assert decoder.reply("A cat?", LESSON[2:3], "xz", 8) == "xz"
            assert seen[-1].tolist() == pytest.approx(expected.tolist(), abs=2e-3)
