"""A few frames through a real model. `tsg bench labels` measures it properly."""

import json
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from tsg_core import Spec
from tsg_core.checker.check import check
from tsg_core.checker.transformers_vlm import load_vlm
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.media.clip import sample_frames
from tsg_core.media.read import read_clip

pytestmark = pytest.mark.vlm

CLIPS = Path(__file__).parents[3] / "shared" / "data" / "clips"


@pytest.fixture(scope="module")
def labeller():
    return YesNoLabeller(load_vlm("HuggingFaceTB/SmolVLM2-500M-Video-Instruct"))


def test_a_drawn_shape_enters(labeller):
    assert labeller.vlm.guesses_on_empty_scenes
    frames = [Image.new("RGB", (256, 256), "white") for _ in range(2)]
    ImageDraw.Draw(frames[1]).ellipse((64, 64, 192, 192), fill="red")
    report = check(
        sample_frames(frames, fps=1), Spec.parse("red_circle appears\nno dog throughout"), labeller
    )
    assert report.labels == {"red_circle": (False, True), "dog": (False, False)}
    assert (report.satisfied, report.warnings) == (True, ())


@pytest.mark.skipif(not CLIPS.is_dir(), reason="the reference clips are not beside the repository")
def test_frames_of_a_real_wan_clip(labeller):
    name = "a_bird_and_a_cat_optimize.mp4"
    reference = json.loads((CLIPS / "labels.json").read_text(encoding="utf-8"))[name]
    report = check(
        read_clip(CLIPS / name, 2), Spec.parse("bird throughout\ncat appears"), labeller, paper=True
    )
    assert report.labels == {concept: (row[0] == "1", row[-1] == "1") for concept, row in reference.items()}
    assert report.satisfied
