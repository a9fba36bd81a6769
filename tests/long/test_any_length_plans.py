"""How a duration becomes clips, each with its own prompt, and how those are joined."""

import json

import pytest
import torch

from tsg_core import Spec
from tsg_core.chain.duration import first_clip
from tsg_core.checker.speech.verdict import lines_due
from tsg_core.language.beats.reader import read_prompt
from tsg_core.language.shots import new_shots
from tsg_core.models import LTX, MINIMAX_H3, WAN, TimedSpec
from tsg_core.takes.joining import Joined
from tsg_core.takes.take import Take

LENGTHS = {WAN: 81, LTX: 121, MINIMAX_H3: 124}


def planned(prompt, seconds, model=WAN, text=""):
    return first_clip(TimedSpec(Spec.parse(text, prompt), LENGTHS[model], model.fps, model), seconds)


@pytest.mark.parametrize("model", LENGTHS, ids=lambda model: model.name)
@pytest.mark.parametrize("seconds", [0.1, 2, 5, 5.3, 10, 40, 59.97, 180])
def test_any_duration_is_made_of_clips_that_the_model_can_make(model, seconds):
    links = planned("", seconds, model, "dog throughout").chain.links
    assert links[-1].end == round(seconds * model.fps) + 1
    assert len(links) == max(-(-(links[-1].end - model.overlap) // (LENGTHS[model] - model.overlap)), 1)
    for link in links:
        model.check_length(link.length)
        assert link.end - link.start <= link.length <= LENGTHS[model]


@pytest.mark.parametrize("model", LENGTHS, ids=lambda model: model.name)
def test_joins_fall_on_cuts_and_each_clip_checks_its_own(model):
    first = planned("Shot 1 (0-3s): a dog\nShot 2 (3-7s): a cat\nShot 3 (7-10s): a bird", 10, model)
    assert first.chain.joins == [3, 7]
    assert [[shot.line.beat for shot in new_shots(p.spec, p.clock())] for p in first.chain.parts] == [
        [],
        [2],
        [3],
    ]


def test_a_join_avoids_a_spoken_line_and_a_line_that_is_too_long_is_spoken_once():
    assert planned('0-3s: a dog\n3-7s: a guard says "Halt"\n7-10s: a cat', 10).chain.joins == [3, 7]
    first = planned('A gate.\n0-8s: a guard paces, and says "Who goes there?"\n8-10s: a cat', 10, LTX)
    assert sum("Who goes there" in prompt for prompt in first.prompts) == 1
    assert sum("a guard paces" in prompt for prompt in first.prompts) >= 2
    for part, prompt in zip(first.chain.parts, first.prompts, strict=True):
        assert len(lines_due(part.spec, part.clock())) == ("Who goes there" in prompt)
        assert part.for_prompt(prompt)[0].spec.concepts == part.spec.concepts


def test_h3_s_shots_are_renumbered_and_retimed_in_its_own_notation():
    prompt = (
        "integrated_multimodal_description: [Shot 1] A dog naps. [Shot 2] At 00:04.000, a cat yawns. "
        "[Shot 3] At 00:08.000, a bird lands.\noverall_soundscape: Wind."
    )
    assert planned(prompt, 12, MINIMAX_H3).prompts[2] == (
        "integrated_multimodal_description: [Shot 1] At 00:00.000, a cat yawns. [Shot 2] At 00:00.170, "
        "a bird lands.\noverall_soundscape: Wind."
    )


WORDS = ("a dog naps", "a cat yawns", "a bird lands", "a fox runs")
LAYOUTS = {
    "ranges": "A park. {}\nStyle: film".format(
        " ".join(f"[{2.5 * n:g}-{2.5 * n + 2.5:g}s] {w}." for n, w in enumerate(WORDS))
    ),
    "starts": "A park.\n" + "\n".join(f"At {2.5 * n:g}s: {w}" for n, w in enumerate(WORDS)),
    "durations": "A park.\n" + "\n".join(f"Scene {n + 1} (2.5s): {w}" for n, w in enumerate(WORDS)),
    "frames": "A park.\n" + "\n".join(f"frames {40 * n}-{40 * n + 40}: {w}" for n, w in enumerate(WORDS)),
    "trailing": "A park.\n" + "\n".join(f"{w} ({2.5 * n:g}-{2.5 * n + 2.5:g}s)" for n, w in enumerate(WORDS)),
    "table": "A park.\n| Time | Action |\n|---|---|\n"
    + "\n".join(f"| {2.5 * n:g}-{2.5 * n + 2.5:g}s | {w} |" for n, w in enumerate(WORDS)),
    "json": json.dumps(
        {
            "scene": "A park.",
            "shots": [{"action": w, "time": f"{2.5 * n:g}-{2.5 * n + 2.5:g}s"} for n, w in enumerate(WORDS)],
        }
    ),
    "bars": "A park.\n\n" + "\n|\n".join(WORDS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_clip_s_prompt_has_its_own_beats_at_its_own_times_in_every_layout(layout):
    first = planned(LAYOUTS[layout], 10)
    assert first.chain.joins == [5]
    for part, prompt, words in zip(first.chain.parts, first.prompts, (WORDS[:2], WORDS[2:]), strict=True):
        beats = read_prompt(prompt).beats
        assert [beat.text.rstrip(".") for beat in beats] == list(words) and "A park." in prompt
        assert [tuple(map(float, part.clock().edges(beat.interval))) for beat in beats] == [
            (0, 2.5),
            (2.5, 5),
        ]
        assert layout != "json" or len(json.loads(prompt)["shots"]) == 2


@pytest.mark.parametrize(("model", "rate"), [(LTX, 48_000), (MINIMAX_H3, 32_000)], ids=["ltx", "h3"])
def test_the_sound_is_in_step_after_ten_clips(model, rate):
    """Each frame and sample holds its own time. A clip's sound is a little short, as a model's is."""
    chain = planned("", 46, model, "dog throughout").chain
    joined = Joined(chain)
    for link in chain.links:
        start = link.start / model.fps
        frames = start + torch.arange(link.length) / model.fps
        samples = start + torch.arange(round((link.length / model.fps - 0.013) * rate)) / rate
        joined.add(Take(frames.view(-1, 1, 1, 1), {"waveform": samples.view(1, 1, -1), "sample_rate": rate}))
    shown, heard = joined.whole.images.flatten(), joined.whole.audio["waveform"].flatten()
    at_frames = heard[(torch.arange(len(shown)) * rate / model.fps).round().long()]
    assert len(chain.links) >= 10 and (at_frames - shown).abs().max() < 0.001
