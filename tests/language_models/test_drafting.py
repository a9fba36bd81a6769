"""Spec from Prompt, with scripted replies: every result is usable, or there is an error that says why not."""

from fractions import Fraction

import pytest
import regex
from support.video_qa import CLIP, KINDS, tiny_vlm
from support.vlms import ScriptedVLM

from tsg_bench.cases.built_in import load_cases
from tsg_bench.vlm.drafted_specs import attempt, compare, everyday_cases, sample, summarise
from tsg_core.drafting.candidates import candidates
from tsg_core.drafting.constrained import ConstrainedDecoder
from tsg_core.drafting.examples import LESSON
from tsg_core.drafting.refusals import NO_TIMING_WORDS, NoTiming
from tsg_core.drafting.replies import NO_TIMING, pattern
from tsg_core.drafting.writer import NoUsableSpec, SpecWriter
from tsg_core.errors import TSGError
from tsg_core.language.spec import Spec
from tsg_core.language.time_cues import gives_seconds, has_timing
from tsg_core.steering.pieces import TokenText

PROMPT = "A dog sits by a red door. After 2 seconds a cat or a bird joins it, and later the door is open."
# How a faultless model would answer each category; {0} is the template's first role.
IDEAL = {
    "2st": "{0} then {1}",
    "tst": "{0} then {1} then {2}",
    "oe2": "{0} then {0} and {1}",
    "oe3": "{0} then {0} and {1} then {0} and {1} and {2}",
    "hwo": "{0} then {0} and {1} then {1}",
    "exr": "{0} then no {0} then {0}",
    "rsr": "{0} then {1} then {0}",
    "pst": "{0} then {1}\n{2} throughout",
    "trg": "{0} then {0} and {2} then {1} and {2}",
    "afs": "{0} during the first third\nno {1} or {2} during the first third\nno {0} during the last third\n"
    "either {1} or {2} during the last third",
    "aec": "{2} throughout\nno {0} or {1} during the first third\neither {0} or {1} during the last third",
}


def write(*replies, prompt=PROMPT, length=81):
    return SpecWriter(ScriptedVLM(list(replies)), length).write(prompt)


def requirements(draft):
    return [requirement.source for requirement in draft.spec.requirements]


def ideal_reply(case):
    words = [concept.phrases[0].words.lower() for concept in Spec.parse(case.spec).vocabulary.values()]
    return IDEAL[case.category].format(*(w.split()[-1] if w.count(" ") > 1 else w for w in words))


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("A dog sits on a lawn. After 2 seconds a cat walks in and joins it.", "cat appears after 2 seconds"),
        ("A bus arrives at 0:01. It leaves at 3s.", "bus appears at 0:01 and leaves at 3s"),
        ("A crow caws and exits at 4s, 35mm", "crow leaves at 4s"),
        (
            "An old mill turns the whole time; a cart enters at 1s.",
            '"old mill" throughout\ncart appears at 1s',
        ),
        ("A dog, then a cat.", "A dog, then a cat"),
        ("A man kneels, then he bows.", '"A man kneels" then "he bows"'),
        ("At 1s a man waves. At 3s he bows.", "1-3s: a man waves.\nfrom 3s to the end: he bows."),
        (
            "It hails for the first 2 seconds and the sun shines 2-5s.",
            "for the first 2 seconds: It hails\n2-5s: the sun shines",
        ),
        ("It hails in the first half and snows in the second half.", '"It hails" then "snows"'),
        ("A park.\n0-2s: a dog runs, barking\n2-5s: 它坐下", "0-2s: a dog runs, barking\n2-5s: 它坐下"),
    ],
)
def test_the_grammar_reads_what_it_can_with_no_model(prompt, expected):
    draft = SpecWriter(None).write(prompt)
    assert (draft.spec.text, draft.replies, draft.warnings) == (expected, (), ())
    assert draft.prompt == prompt.partition("\n")[0]


def test_the_model_adds_what_the_grammar_left():
    prompt = "A cat enters at 1s. Later the door is open."
    vlm = ScriptedVLM(["cat appears at 1s\ncat before open"])
    assert requirements(SpecWriter(vlm).write(prompt)) == ["cat appears at 1s", "cat before open"]
    assert "Already written: cat appears at 1s" in vlm.asked[0][0]
    partial = write(*["cat before kitten"] * 3, prompt=prompt)
    assert requirements(partial) == ["cat appears at 1s"]
    assert "only part of the prompt" in partial.warnings[0]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("dog throughout\ncat appears at 2s\ndog throughout", ["dog throughout", "cat appears at 2s"]),
        (
            "Sure!\nHere is when they appear:\n```\n1. **red door** then cat\n```\nDone.",
            ["red door then cat"],
        ),
        ("2-5s: a cat or a bird joins it", ["2-5s: a cat or a bird joins it"]),
    ],
)
def test_a_reply_becomes_these_lines(reply, expected):
    assert requirements(write(reply)) == expected


def test_a_description_is_kept_only_if_it_holds_the_words():
    spec = write('sits then open\nlet sits as "a sitting person"\nlet open as "a door, wide open"').spec
    assert spec.concept("sits").description == "sits"
    assert spec.concept("open").description == "a door, wide open"


def test_a_short_clip_keeps_the_order_alone():
    assert requirements(write("dog then cat", length=9)) == ["dog followed by cat"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("dog then kitten", '"kitten" is not in the prompt'),
        ("dog then do", '"do" is not in the prompt'),
        ("0-2s: a wolf howls", "is not in the prompt"),
        ("A lovely scene.", "no line of a spec"),
        ("cat joins at 2s", "looks like a verb"),
        ("cat appears at 9s", "past the end"),
        ("cat throughout\ndog then cat", "unsatisfiable"),
    ],
)
def test_a_fault_is_put_to_the_model_a_bounded_number_of_times(reply, fault):
    vlm = ScriptedVLM([reply, "dog then cat"])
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
def test_a_prompt_with_no_timing_words_gets_a_warning(prompt):
    assert write(f"{candidates(prompt)[0]} throughout", prompt=prompt).warnings == (NO_TIMING_WORDS,)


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
        assert text.find(words)


def test_a_faultless_model_would_reproduce_the_benchmark():
    cases = load_cases()
    assert [case.id for case in cases if not has_timing(case.prompt)] == []
    assert all(regex.fullmatch(pattern(case.prompt), ideal_reply(case)) for case in sample(cases, 1, 0))
    assert all(compare(case, Spec.parse(ideal_reply(case))).equivalent for case in sample(cases, 2, 0))
    outcomes = [attempt(SpecWriter(ScriptedVLM([ideal_reply(case)])), case) for case in sample(cases, 1, 0)]
    assert summarise(outcomes)["all"]["usable"]["hits"] == 11


def test_the_examples_are_valid_and_are_not_benchmark_cases():
    for message, reply in LESSON:
        prompt = message.rpartition("Prompt: ")[2]
        assert regex.fullmatch(pattern(prompt), reply)
        assert all(prompt not in case.prompt for case in [*load_cases(), *everyday_cases()])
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


def test_the_everyday_cases_are_usable_and_equal_themselves():
    for case in everyday_cases():
        case.require_usable(21, Fraction(5))
        assert compare(case, Spec.parse(case.spec)).equivalent


def test_the_sample_is_seeded_and_stratified():
    drawn = sample(load_cases(), 3, seed=0)
    assert [case.category for case in drawn] == [category for category in IDEAL for _ in range(3)]
    assert drawn == sample(load_cases(), 3, seed=0) != sample(load_cases(), 3, seed=1)


def test_only_a_prompt_with_seconds_may_be_given_seconds():
    assert not gives_seconds("A dog in the first third and a cat for the second.")
    assert not regex.fullmatch(pattern("A dog, then a cat."), "cat appears at 2s")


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
