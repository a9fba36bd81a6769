"""The data, the tokenizer and the pixel rule."""

from random import Random

import av
import numpy as np
import pytest
import torch

from tsg_bench.training.scenes import random_scene
from tsg_core.errors import TSGError
from tsg_core.media.write import write_video
from tsg_core.testbed.pixels import clips_are_clean, frames_are_clean, label_clips, label_frames
from tsg_core.testbed.words import PAD, TEXT_LENGTH, VOCABULARY, known_words, tokenize
from tsg_core.testbed.world import COLOURS, LENGTH, STATES, Scene, decode

EVERY_STATE = Scene("", STATES)


def test_the_pixel_rule_reads_every_legal_frame_through_noise():
    clip = EVERY_STATE.render()[None]
    noisy = clip + 0.1 * torch.randn(clip.shape, generator=torch.Generator().manual_seed(0))
    labels = label_clips(noisy)
    assert {c: labels[c][0].tolist() for c in COLOURS} == {c: [c in s for s in STATES] for c in COLOURS}
    assert clips_are_clean(noisy).tolist() == [True]


@pytest.mark.parametrize("scale", [5, 32])
def test_the_pixel_rule_survives_enlarging_and_compression(tmp_path, scale):
    write_video(tmp_path / "clip.mp4", decode(EVERY_STATE.render(), scale), 16)
    with av.open(str(tmp_path / "clip.mp4")) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    assert label_frames(frames[::4]) == {c: [c in state for state in STATES] for c in COLOURS}
    assert frames_are_clean(frames)


def test_blends_split_lights_and_nan_are_not_clean():
    red, green = (Scene("", (frozenset({colour}),)).render() for colour in ("red", "green"))
    split = torch.cat([red[..., :4], green[..., 4:]], -1)
    clips = torch.stack([red, (red + green) / 2, split, red * torch.nan])
    assert clips_are_clean(clips).tolist() == [True, False, False, False]


def test_frames_of_the_wrong_shape_are_refused():
    with pytest.raises(TSGError, match="height, width, RGB"):
        label_frames(torch.zeros(4, 3, 8, 8))


def test_decoding_keeps_each_latent_frame_at_its_time():
    video = decode(torch.linspace(-1, 1, 13).view(1, 13, 1, 1).expand(3, 13, 8, 8))
    assert video.shape == (LENGTH, 256, 256, 3)
    assert (video[:, 0, 0, 0] - torch.linspace(0, 1, LENGTH)).abs().max() <= 0.5 / 12 + 1e-6


def test_the_tokenizer_reads_whole_known_words_in_any_case():
    assert known_words("A RED light, then reddish green-blue; <pad>") == ["red", "light", "green", "blue"]
    assert tokenize("red") == [VOCABULARY.index("red")] + [PAD] * (TEXT_LENGTH - 1)
    assert len(tokenize("red " * 40)) == TEXT_LENGTH


def test_captions_name_what_shows_and_say_nothing_of_order():
    rng = Random(0)
    in_order = []
    for scene in (random_scene(rng) for _ in range(4000)):
        words, shown = scene.caption.split(), frozenset().union(*scene.states)
        named = [word for word in words if word in COLOURS]
        if words:
            assert shown <= set(named)
            assert len(named) - len(shown) == ("or" in words)
        if len(named) == 2 and "light" in words and "box" not in words:
            in_order.append(named[0] in scene.states[0])
    assert len(in_order) > 300
    assert np.mean(in_order) == pytest.approx(0.5, abs=0.06)
