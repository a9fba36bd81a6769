import re

import pytest

from tsg_core import Spec
from tsg_core.steering.binding import bind


def pieces_of(prompt):
    return [piece.replace(" ", "▁") for piece in re.findall(r" ?\w{1,4}| ?\S", f" {prompt}")] + ["</s>"]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("A sunny kitchen. A ginger cat walks in.", {"cat": "A ginger cat walks in"}),
        ("A ginger cat walks into the sunny kitchen", {"cat": "A ginger cat walks"}),
        ("A cat sleeps on the sofa", {"cat": "A cat sleeps"}),
        ("A woman holds a red umbrella", {"umbrella": "a red umbrella"}),
        ("A woman holds umbrellas", {"umbrellas": "umbrellas"}),
        ("A big dog barks at a small cat", {"dog": "A big dog barks", "cat": "a small cat"}),
        ("A red light glows, and a cyan box is on", {"red": "A red light glows", "cyan": "a cyan box is on"}),
        ("A cat and a dog play", {"cat": "A cat", "dog": "a dog"}),
        ("A red light turns green", {"red": "A red", "green": "green"}),
        ("The traffic light turns red, then green", {"red": "red", "green": "green"}),
        ("An old man sits, then stands", {"sits": "sits", "stands": "stands"}),
        ("A man running in a park", {"running": "running"}),
        ("A ginger cat walks in and sleeps", {"cat": "A ginger cat", "sleeps": "sleeps"}),
        ("一只橘猫走进厨房", {"猫": "猫"}),
    ],
)
def test_a_phrase_holds_only_the_words_of_its_concept(prompt, expected):
    pieces = pieces_of(prompt) if prompt.isascii() else list(prompt)
    binding = bind(Spec.parse("\n".join(f"{name} sometime" for name in expected)), pieces, prompt)
    for name, phrase in expected.items():
        cover = binding.cover(name)
        assert cover.texts == (phrase,)
        assert "".join(pieces[token] for token in cover.tokens).replace("▁", " ").strip() == phrase


@pytest.mark.parametrize("words", ["cat", "ginger cat"])
def test_let_fixes_the_words(words):
    binding = bind(Spec.parse(f'let cat = "{words}"\ncat sometime'), pieces_of("A ginger cat walks in"))
    assert (binding.cover("cat").texts, binding.cover("cat").tokens) == ((words,), binding.tokens["cat"])


def test_a_phrase_ends_where_the_model_stops_reading():
    binding = bind(Spec.parse("cat sometime"), ["▁", "a", "▁cat", "▁walks", "▁in"], limit=4)
    assert binding.cover("cat").tokens == (0, 1, 2, 3)


@pytest.mark.parametrize(
    ("prompt", "joined"),
    [
        ("A cat or a dog runs, fast or slow.", 1),
        ("A cat runs or walks. A dog sits.", 0),
        ("A cat and a dog", 0),
    ],
)
def test_an_or_between_two_concepts_is_found(prompt, joined):
    pieces = pieces_of(prompt)
    ors = bind(Spec.parse("cat or dog throughout"), pieces).ors
    assert [(pieces[key], names) for key, names in ors.items()] == [("▁or", {"cat", "dog"})] * joined
