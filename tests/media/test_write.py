from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from PIL import Image

from tsg_core.errors import TSGError
from tsg_core.media.write import write_video

COLOURS = np.array([[255, 0, 0], [0, 200, 0], [20, 40, 250]], dtype=np.uint8)


def flat(height=32, width=48):
    return np.broadcast_to(COLOURS[:, None, None], (3, height, width, 3)).copy()


def read(path):
    with av.open(str(path)) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        return frames, container.streams.video[0].average_rate


@pytest.mark.parametrize(
    "convert",
    [
        lambda frames: frames,
        lambda frames: frames / 255,
        torch.from_numpy,
        lambda frames: (torch.from_numpy(frames) / 255).bfloat16(),
        lambda frames: [Image.fromarray(frame).convert("RGBA") for frame in frames],
    ],
)
def test_every_kind_of_frame_keeps_its_colours(tmp_path, convert):
    path = tmp_path / "new folder" / "été.mp4"
    write_video(path, convert(flat()), 16)
    frames, fps = read(path)
    assert fps == 16
    assert np.abs(frames.astype(int) - flat()).max() <= 4


def test_odd_sizes_and_fractional_rates(tmp_path):
    write_video(tmp_path / "a.mp4", flat(31, 47), 30000 / 1001)
    frames, fps = read(tmp_path / "a.mp4")
    assert frames.shape == (3, 32, 48, 3)
    assert fps == Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("frames", "fps", "message"),
    [
        ([], 16, "at least one frame"),
        ([flat()[0], flat(8, 8)[0]], 16, "one size"),
        (flat(), 0, "frame rate"),
        (flat(), float("nan"), "frame rate"),
        (flat() * np.nan, 16, "NaN"),
        (flat().transpose(0, 3, 1, 2), 16, "height, width, RGB"),
    ],
)
def test_bad_input_leaves_the_old_file(tmp_path, frames, fps, message):
    path = tmp_path / "a.mp4"
    path.write_bytes(b"old")
    with pytest.raises(TSGError, match=message):
        write_video(path, frames, fps)
    assert path.read_bytes() == b"old"
