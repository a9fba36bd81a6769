"""Timed sentences are added to the prompt and bind to exactly their tokens. Word forms bind too."""

import pytest

from tsg_core import Spec, TSGError
from tsg_core.language.beats.as_sentences import beats_apart
from tsg_core.language.insertion import prompt_with_sentences
from tsg_core.language.prompt import find_phrase
from tsg_core.steering.binding import bind, bind_text

BAKER = "0-2s: a baker kneads dough\n2-5s: he slides the loaf into the oven, and steam rises"
BOTH = "a baker kneads dough. he slides the loaf into the oven, and steam rises."


def words(text):
    return [f"▁{word}" for word in text.replace(".", " .").split()]


@pytest.mark.parametrize(
    "text",
    [
        '"Stop," she says; he doesn\'t',
        "player #7 (in red scores &",
        "let it be, then",
        "猫跳上桌子，然后坐下。",
        "-5 °C",
    ],
)
def test_a_sentence_is_free_text(text):
    spec = Spec.parse(f"0-2s: {text}\n2-4s: rain)\nG dog")
    assert spec.concepts == (text, "rain)", "dog")
    assert [spec.concept(name).sentence for name in spec.concepts] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "prompt", "encoded"),
    [
        (BAKER, "", BOTH),
        (BAKER, "A warm kitchen ", f"A warm kitchen. {BOTH}"),
        (BAKER, BOTH.upper(), BOTH.upper()),
        (
            "0-2s: A dog runs.\n2-4s: a cat sits!",
            "At dawn a dog runs by.",
            "At dawn a dog runs by. a cat sits!",
        ),
        ("0-2s: a dog runs\n2-4s: a dog runs away", "a dog runs away", "a dog runs away. a dog runs."),
        ("0-1s: a dog barks\n3-4s: a dog barks", "", "a dog barks."),
        ("0-2秒：猫在跑\n2-4秒：狗在叫", "草地", "草地。 猫在跑。 狗在叫。"),
        ("G dog", "a cat", "a cat"),
    ],
)
def test_the_prompt_gains_the_sentences_that_it_lacks(text, prompt, encoded):
    spec = Spec.parse(text)
    assert prompt_with_sentences(spec, prompt) == encoded == prompt_with_sentences(spec, encoded)


@pytest.mark.comfyui
@pytest.mark.parametrize(
    ("prompt", "sentences"),
    [
        (
            "A baker's kitchen.",
            ["a baker kneads dough", "a baker slides the dough into the oven, and steam rises"],
        ),
        ("", ["a dog runs", "a dog runs away", "then a dog runs away again"]),
        ("A park.", ["a dog barks", "a cat hisses", "a dog barks"]),
        ("A señor 🙂.", ['he says "olé, piñata" {twice} ~ 猫', "it costs $5 (or ½ of 10)…"]),
    ],
)
def test_sentences_bind_to_exactly_their_t5_tokens(t5, prompt, sentences):
    spec = Spec.parse("\n".join(f"{i}-{i + 1}s: {text}" for i, text in enumerate(sentences)))
    text, binding = bind_text(spec, prompt, lambda text: [t5.id_to_token(i) for i in t5.encode(text).ids])
    # The tokenizer's own offsets are the independent answer.
    encoded, stop = t5.encode(text), len(prompt)
    for sentence in dict.fromkeys(sentences):
        start = text.index(sentence, stop)
        stop = start + len(sentence)
        inside = [i for i, (a, b) in enumerate(encoded.offsets) if a < stop and start < b]
        assert list(binding.tokens[sentence]) == [i for i in inside if encoded.tokens[i] != "▁"]
        assert set(inside) <= set(binding.cover(sentence).tokens)


def test_another_concept_keeps_out_of_the_sentences_where_it_can():
    spec = Spec.parse("baker throughout\ndough sometime\n0-2s: a baker kneads dough")
    _, binding = bind_text(spec, "One baker", words)
    assert binding.tokens == {"baker": (1,), "dough": (6,), "a baker kneads dough": (3, 4, 5, 6)}


def test_let_picks_the_words_of_a_sentence():
    spec = Spec.parse('let "a baker kneads dough" = "kneads" as "kneading"\n0-2s: a baker kneads dough')
    text, binding = bind_text(spec, "", words)
    assert (text, binding.cover("a baker kneads dough").tokens) == ("a baker kneads dough.", (2,))


def test_a_sentence_past_the_token_limit_is_an_error():
    spec = Spec.parse(BAKER)
    assert bind_text(spec, "", words, limit=15)
    with pytest.raises(TSGError, match=r'token 15, .*limit is 14, so "he slides.*by 1 token'):
        bind_text(spec, "", words, limit=14)


def test_a_sentence_that_the_encoder_cannot_read_is_an_error():
    with pytest.raises(TSGError, match="no tokens for"):
        bind(Spec.parse("0-2s: 猫,狗"), ["▁", "<unk>", ",", "<unk>", "."], "猫,狗.")


@pytest.mark.parametrize(
    ("prompt", "timed", "rest"),
    [
        (f"A kitchen.\r\n{BAKER}\n\nWarm light, 4k", BAKER, "A kitchen.\nWarm light, 4k"),
        ("A park. [0-2s] A dog runs. [2-4s] It sits.", "0-2s: A dog runs.\n2-4s: It sits.", "A park."),
        ("From 0-2s: a dog\n2. 2-4s: a cat", "0-2s: a dog\n2-4s: a cat", ""),
        ("After 2s a cat walks in. It sits.", "", "After 2s a cat walks in. It sits."),
        ("2-3 dogs in a park\nA 1970-80s look", "", "2-3 dogs in a park\nA 1970-80s look"),
    ],
)
def test_a_pasted_prompt_splits_into_a_spec_and_the_rest(prompt, timed, rest):
    assert beats_apart(prompt) == (timed.splitlines(), rest)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *[
            ("bark", "barks"),
            ("barks", "barking"),
            ("candles", "candle"),
            ("puppy", "puppies"),
            ("run", "running"),
        ],
        *[("smiling", "smiled"), ("leaf", "leaves"), ("child", "children"), ("box", "boxes"), ("sit", "sat")],
        ("red car", "red cars"),
    ],
)
def test_another_form_of_a_word_binds_and_is_named(name, form):
    binding = bind(Spec.parse(f'G "{name}"'), words(f"so {form} here"))
    assert binding.words == binding.forms == {name: (form,)}
    assert form in binding.forms_taken()[0] and find_phrase(f"so {form} here", name) == form


@pytest.mark.parametrize(
    ("name", "other"), [("star", "staring"), ("car", "cared"), ("cat", "catches"), ("new", "news")]
)
def test_a_word_that_only_looks_alike_does_not_bind(name, other):
    assert find_phrase(other, name) is None


def test_the_exact_form_comes_first_and_is_not_shared():
    binding = bind(Spec.parse("G candle"), words("candles and a candle"))
    assert (binding.tokens, binding.forms) == ({"candle": (3,)}, {})
    with pytest.raises(TSGError, match="concept candle is not"):
        bind(Spec.parse("candle then candles"), words("two candles"))


@pytest.mark.parametrize(
    "line", ["red kitten throughout", '"G" sometime', 'G "kitten \\"x\\""', "kitten twice"]
)
def test_the_let_line_that_an_error_suggests_works(line):
    with pytest.raises(TSGError) as caught:
        bind(Spec.parse(line), words("a kitty"))
    declaration = str(caught.value).partition("in the spec: ")[2]
    mended = Spec.parse(f"{declaration}\n{line}")
    assert mended.concept(mended.concepts[0]).chosen
