"""The editor knows the prompt."""

import pytest
from support.editor import changed, fixes, view

from tsg_core.errors import TSGError
from tsg_core.language.beats.as_sentences import beats_apart

PASTED = "A warm bakery.\n0-2s: a baker kneads dough\n[2-5s] steam rises"


@pytest.mark.parametrize(
    ("text", "prompts", "missing"),
    [
        ("dog throughout\ncat appears at 2s", ["A Dog in a catalogue"], ["cat"]),
        ("candle throughout\nbark sometime", ["two candles, a dog barks"], []),
        ("猫 throughout\n狗 sometime", ["一只猫在草地上"], ["狗"]),
        ('let pet = "kitten", "puppy"\npet throughout', ["a puppy"], []),
        ('let pet = "kitten"\npet throughout', ["a pet"], ["pet"]),
        ("0-2s: a baker kneads dough\nbaker throughout", [""], []),
        ("dog throughout\ncat sometime", ["a dog", "a cat"], []),
        ("dog throughout", [""], ["dog"]),
        ("dog throughout", None, []),
    ],
)
def test_a_concept_that_the_prompt_lacks_is_marked(text, prompts, missing):
    shown = view(text, prompts=prompts)
    assert [lane["name"] for lane in shown["lanes"] if lane["missing"]] == missing
    assert [each["severity"] for each in shown["diagnostics"]] == ["warning"] * len(missing)


def test_either_the_name_or_the_prompt_can_be_mended():
    assert fixes("kiten appears at 2s", prompts=["a kitten on a sofa"]) == {
        "Use “kitten”": ("kitten appears at 2s", None),
        "Add it to the prompt": ("kiten appears at 2s", "a kitten on a sofa, kiten"),
    }


def test_a_prompt_with_timed_lines_is_offered_as_the_spec():
    text = "dog throughout\nbakery throughout\n0-5s: an older story"
    fix = view(text, prompts=[PASTED])["offer"]["fix"]
    new = changed(text, fix["changes"])
    assert new == "# dog throughout\n# bakery throughout\n# 0-5s: an older story\n" + "\n".join(
        beats_apart(PASTED)[0]
    )
    assert fix["prompt"] == "A warm bakery."
    for prompt in (fix["prompt"], PASTED):
        shown = view(new, prompts=[prompt])
        assert (shown["offer"], shown["diagnostics"], shown["status"]["kind"]) == (None, [], "ok")


@pytest.mark.parametrize("scene", ["A warm bakery.", "Cinematic, soft light, film grain", "温暖的面包房"])
def test_a_prompt_that_is_pasted_into_the_spec_is_parted_in_one_click(scene):
    timed = PASTED.partition("\n")[2]
    offered = fixes(f"{scene}\n{timed}", prompts=[""])
    assert offered["Move it to the prompt"] == (timed, scene)
    whole, _ = offered["Make it a sentence for the whole clip"]
    assert view(whole)["diagnostics"] == []


@pytest.mark.parametrize("prompts", ["a dog", [1], ["a" * 30_000]])
def test_bad_prompts_are_named(prompts):
    with pytest.raises(TSGError, match="`prompts`"):
        view("dog throughout", prompts=prompts)
