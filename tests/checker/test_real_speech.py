"""A two-shot clip with a line of dialogue, checked by a real VLM and a real Whisper."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.sound import write_clip

from tsg_bench.speech import BEDS, bed, spoken
from tsg_core import Spec
from tsg_core.checker.speech.verdict import Hearing, lines_due
from tsg_core.checker.speech.whisper import load_whisper
from tsg_core.cli import main
from tsg_core.errors import TSGError
from tsg_core.logic.clock import Clock
from tsg_core.media.sound import RATE, sound_of

pytestmark = [pytest.mark.vlm, pytest.mark.slow]

VLM, WHISPER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "openai/whisper-base"
PROMPT = (
    "Shot 1 (0-2s): a red circle on a white background\n"
    'Shot 2 (2-4s): a yellow triangle on a blue background, and a voice says "The door is open."'
)


def shot(number):
    picture = Image.new("RGB", (128, 128), ("white", "blue")[number])
    if number:
        ImageDraw.Draw(picture).polygon([(64, 24), (20, 104), (108, 104)], fill="yellow")
    else:
        ImageDraw.Draw(picture).ellipse((28, 28, 100, 100), fill="red")
    return np.asarray(picture)


def write(path, shots=(0, 1), cut=32, at=2.3, words="The door is open."):
    samples = bed("music", 65 / 16, 0, 12)
    if words:
        samples[round(at * RATE) :][: len(spoken(words))] += spoken(words)
    write_clip(path, np.stack([shot(shots[index >= cut]) for index in range(65)]), samples, RATE)


def faults(report):
    """The kind of each part that is not satisfied, with its words."""
    parts = [*report["lines"], *report["sound_and_cuts"]]
    return {part.get("kind", "picture"): part["words"] for part in parts if part["outcome"] != "satisfied"}


VERSIONS = [
    ({}, {}),
    ({"shots": (1, 0)}, {"picture": "was to be"}),
    ({"cut": 48}, {"picture": "was to be", "cut": "The nearest cut is at 3.0 s, 1.0 s late."}),
    ({"at": 0.3}, {"speech": "early"}),
    ({"words": "The window is shut."}, {"speech": "in place of “The door is open.”"}),
    ({"words": ""}, {"speech": "is never heard"}),
]


def assert_faults(report, expected):
    found = faults(report)
    assert (report["satisfied"], found.keys()) == (not expected, expected.keys()), found
    assert all(words in found[kind] for kind, words in expected.items()), found


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """The versions share most of their frames."""
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(("version", "expected"), VERSIONS)
def test_the_command_fails_each_wrong_version_for_its_reason(
    tmp_path, cache, monkeypatch, capsys, version, expected
):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: cache)
    write(tmp_path / "clip.mp4", **version)
    (tmp_path / "prompt.txt").write_text(PROMPT)
    files = [str(tmp_path / "clip.mp4"), "--prompt-file", str(tmp_path / "prompt.txt")]
    status = main(["check", *files, "--model", VLM, "--speech-model", WHISPER, "--json"])
    assert_faults(json.loads(capsys.readouterr().out), expected)
    assert status == bool(expected)


@pytest.mark.comfyui
@pytest.mark.parametrize(("version", "expected"), VERSIONS)
def test_spec_checker_fails_each_wrong_version_for_its_reason(comfy_server, request, version, expected):
    name = f"{request.node.callspec.id}.mp4"
    write(comfy_server.base / "input" / name, **version)
    checking = {"spec": ["spec", 0], "labeller": ["vlm", 0], "speech_model": ["ears", 0]}
    nodes = {
        "spec": ("TSGTemporalSpec", {"text": "", "prompt": PROMPT, "length": 65, "fps": 16.0}),
        "vlm": ("TSGLoadVLM", {"model": VLM}),
        "ears": ("TSGLoadSpeechModel", {"model": WHISPER}),
        "clip": ("LoadVideo", {"file": name}),
        "check": (
            "TSGSpecChecker",
            {**checking, "video": ["clip", 0], "frames": 0, "unclear": "cannot-tell"},
        ),
    }
    job = comfy_server.run(
        {key: {"class_type": kind, "inputs": inputs} for key, (kind, inputs) in nodes.items()}
    )
    assert_faults(job.outputs["check"]["tsg_report"][0], expected)


@pytest.mark.parametrize("under", [None, *BEDS])
def test_silence_and_noise_never_pass_even_for_what_whisper_invents(under):
    samples = bed(under, 4, 1, 3) if under else np.zeros(4 * RATE, np.float32)
    hearing = Hearing(load_whisper(WHISPER, "cpu"), sound_of(samples[None], RATE), 4, "")
    spec = Spec.parse('0-4s: He says "Thank you." "You." "Thanks for watching!"')
    assert [hearing.judge(due, 0).outcome for due in lines_due(spec, Clock.of(17, 4))] == [
        "not satisfied"
    ] * 3


def test_a_model_that_is_no_whisper_is_refused():
    with pytest.raises(TSGError, match="not a Whisper"):
        load_whisper(VLM)
