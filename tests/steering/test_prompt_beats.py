"""A prompt's beats and a spec's sentences, from the text to the frames and the tokens."""

import json
import re

import pytest

from tsg_core import Spec
from tsg_core.cli import main
from tsg_core.errors import SpecError, TSGError
from tsg_core.language.insertion import prompt_with_sentences
from tsg_core.models import MODELS, TimedSpec
from tsg_core.steering.binding import bind_text

H3 = (
    "integrated_multimodal_description: [Shot 1] A baker kneads. [Shot 2] At 00:03.000, an oven glows.\n\n"
    "overall_soundscape: A quiet kitchen.\n\nnon_diegetic_music: N/A"
)


def words(text):
    return [f"▁{word}" for word in re.findall(r"\w+|\S", text)]


def rows(text, prompt, model, length, fps):
    grid = TimedSpec(Spec.parse(text, prompt), length, fps, MODELS[model]).grid()
    grid.require_usable()
    return grid, [[w.first, w.last] for w in grid.windows() if w.present]


def test_a_beat_means_what_the_same_timed_sentence_means():
    beats = Spec.parse("", "A park. [0s-2s] a boy runs; [2s-5s] he jumps")
    typed = Spec.parse("0-2s: a boy runs\n2-5s: he jumps")
    assert [line.formula for line in beats.requirements] == [line.formula for line in typed.requirements]


def test_a_beat_is_steered_where_it_stands_and_the_prompt_is_left_alone():
    prompt = "red and blue.\n0-1s: red\n1-3s: blue\n3-5s: red"
    text, binding = bind_text(Spec.parse("", prompt), prompt, words)
    assert (text, binding.tokens) == (prompt, {"red": (8, 18), "blue": (13,)})


def test_a_beat_is_found_as_the_encoder_spells_it():
    def without_weights(text):
        return words(re.sub(r"[()]|:1\.3", "", text))

    prompt = "0-2s: a (fast:1.3) boy\n2-5s: he jumps"
    assert bind_text(Spec.parse("", prompt), prompt, without_weights)[1].tokens["a (fast:1.3) boy"] == (
        4,
        5,
        6,
    )


def test_a_sentence_of_a_beat_can_have_a_time_of_its_own():
    prompt = "[Shot 1] A baker kneads. A bell rings. [Shot 2] At 00:03.000, an oven glows."
    text, binding = bind_text(Spec.parse("1-2s: A bell rings.", prompt), prompt, words)
    assert text == prompt
    assert set(binding.tokens["A bell rings."]) < set(binding.tokens["A baker kneads. A bell rings."])


@pytest.mark.parametrize(
    ("prompt", "encoded"),
    [
        ("A kitchen", "A kitchen. a bell rings. steam rises."),
        ("A kitchen.\nAudio: hum", "A kitchen. a bell rings. steam rises.\nAudio: hum"),
        ("A kitchen.\nNegative: steam rises", "A kitchen. a bell rings. steam rises.\nNegative: steam rises"),
        (H3, H3.replace("kneads.", "kneads. a bell rings.").replace("glows.", "glows. steam rises.")),
        (
            "integrated_multimodal_description: A kitchen.\noverall_soundscape: Hum.",
            "integrated_multimodal_description: A kitchen. a bell rings. steam rises.\n"
            "overall_soundscape: Hum.",
        ),
    ],
)
@pytest.mark.parametrize("is_wired", [False, True])
def test_typed_sentences_are_added_in_order_of_time_and_before_the_sound(prompt, encoded, is_wired):
    spec = Spec.parse("the last second: steam rises\n1-2s: a bell rings", prompt * is_wired)
    assert prompt_with_sentences(spec, prompt) == encoded
    assert prompt_with_sentences(spec, encoded) == encoded


@pytest.mark.parametrize(
    ("model", "length", "fps", "end"),
    [
        ("ltx", 121, 25, 5),
        ("ltx", 257, 25, 10),
        ("minimax-h3", 124, 24, 5),
        ("minimax-h3", 158, 24, 6),
        ("minimax-h3", 192, 24, 8),
    ],
)
@pytest.mark.parametrize(
    "form", [("", "0-2s: a\n2-{}s: b"), ("0-2s: a\n2-{}s: b", ""), ("a before 2s\nb only 2-{}s", "")]
)
def test_the_duration_that_was_asked_for_is_the_end_of_the_clip(model, length, fps, end, form):
    grid, (first, second) = rows(*(text.format(end) for text in form), model, length, fps)
    assert (first[1] + 1, second[1]) == (second[0], grid.clock.last)
    perfect = {"a": [frame <= first[1] for frame in range(grid.frames)]}
    assert grid.holds(perfect | {"b": [not cell for cell in perfect["a"]]})


def test_other_times_near_the_end_stay_as_they_are():
    assert rows("0-4.5s: a", "", "minimax-h3", 124, 24)[1] == [[0, 31]]
    assert rows("0-6s: a\n6-6.5s: b", "", "minimax-h3", 158, 24)[1] == [[0, 41], [42, 46]]
    with pytest.raises(SpecError, match="past the end"):
        rows("2-6s: a", "", "ltx", 121, 25)


def test_beats_with_no_times_are_checked_for_their_order_alone():
    grid = Spec.parse("", "Shot 1: a\nShot 2: b").for_checking().on_grid(21, 5)
    early = [frame < 3 for frame in range(21)]
    late = [not cell for cell in early]
    assert (grid.holds({"a": early, "b": late}), grid.holds({"a": late, "b": early})) == (True, False)


def test_a_prompt_with_nothing_timed_is_never_checked():
    with pytest.raises(TSGError, match="nothing is timed"):
        Spec.parse("", "A boy runs.").for_checking()


def test_a_stretch_with_no_beat_gets_a_warning():
    (warning,) = Spec.parse("", "0-2s: a\n3-5s: b").on_grid(21, 5).warnings()
    assert warning.startswith("Prompt, line 1: No beat follows beat 1 until 3.0 s")


def test_an_encoder_with_another_prompt_is_refused():
    with pytest.raises(TSGError, match="lacks the beat “he jumps”"):
        TimedSpec(Spec.parse("", "0-2s: a boy runs\n2-5s: he jumps"), 81, 16).for_prompt("a boy runs")


def lint(capsys, *arguments):
    status = main(["lint", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_lint_gives_the_beats_and_the_prompt_on_the_model_s_own_frames(tmp_path, capsys):
    (prompt := tmp_path / "prompt.txt").write_text(H3, encoding="utf-16")
    (spec := tmp_path / "spec.txt").write_text("1-2s: a bell rings")
    status, found = lint(
        capsys, spec, "--prompt-file", prompt, "--video-model", "minimax-h3", "--length", 124
    )
    assert (status, found["prompt"]) == (0, H3.replace("kneads.", "kneads. a bell rings."))
    assert found["beats"] == [
        {"start": 0, "end": 3, "text": "A baker kneads."},
        {"start": 3, "end": 5.125, "text": "an oven glows."},
    ]
    assert len(found["example"]["a bell rings"]) == 37


def test_lint_says_in_which_file_a_fault_lies(tmp_path, capsys):
    (prompt := tmp_path / "prompt.txt").write_text("A park.\n0-5s: a boy runs\n5-15s: he jumps")
    assert main(["lint", "--prompt-file", str(prompt)]) == 2
    assert f"{prompt}:3:1: error: The prompt's beats run to 15.0 s" in capsys.readouterr().out
