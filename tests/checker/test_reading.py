import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from support.videos import numbered, numbers, write

from tsg_core.errors import TSGError
from tsg_core.media import decoders
from tsg_core.media.clip import sample_frames, sample_indices
from tsg_core.media.read import read_clip

KINDS = ["mp4", "webm", "mov", "gif", "webp"]
OF_49 = [0, 2, 4, 7, 9, 12, 14, 16, 19, 21, 24, 26, 28, 31, 33, 36, 38, 40, 43, 45, 48]


def test_the_papers_indices():
    assert sample_indices(81) == tuple(range(0, 81, 4))
    assert list(sample_indices(49)) == OF_49
    assert sample_indices(5) == (0, 1, 2, 3, 4)
    assert sample_indices(49, 8, symmetric=True) == (0, 7, 14, 21, 27, 34, 41, 48)


@pytest.mark.parametrize("kind", [*KINDS, "mkv", "avi", "ts"])
def test_every_format_gives_the_papers_frames(tmp_path, kind):
    clip = read_clip(write(tmp_path / f"clip 猫 %d.{kind}", numbered(49), fps=10))
    assert numbers(clip) == list(clip.indices) == OF_49
    assert (clip.length, clip.seconds) == (49, Fraction(48, 10))


@pytest.mark.parametrize("fps", [16, 24, Fraction(30000, 1001)])
def test_rounded_timestamps_keep_the_exact_duration(tmp_path, fps):
    clip = read_clip(write(tmp_path / "clip.webm", numbered(50), fps))
    assert (clip.seconds, clip.indices) == (Fraction(49) / fps, sample_indices(50))


@pytest.mark.parametrize("kind", ["mp4", "webm", "mkv", "ts"])
def test_seeking_lands_on_the_right_frames(tmp_path, kind):
    assert numbers(read_clip(write(tmp_path / f"clip.{kind}", numbered(81)), 3)) == [0, 40, 80]


@pytest.mark.parametrize("kind", KINDS[1:])
def test_odd_sizes_and_short_clips(tmp_path, kind):
    clip = read_clip(write(tmp_path / f"clip.{kind}", numbered(3, 33, 17), fps=10))
    assert numbers(clip) == [0, 1, 2]
    assert clip.frames[0].size == (33, 17)


@pytest.mark.parametrize("kind", KINDS)
def test_a_variable_rate_is_sampled_in_time(tmp_path, kind):
    times = [*range(0, 1000, 50), 1000, 2000, 3000, 3500, 3900, 3950, 4000]
    clip = read_clip(write(tmp_path / f"clip.{kind}", numbered(len(times)), times=times), 9)
    assert clip.seconds == 4
    assert numbers(clip) == [0, 10, 20, 20, 21, 21, 22, 23, 26]


@pytest.mark.parametrize("kind", ["gif", "webp"])
def test_a_still_ending_keeps_its_length(tmp_path, kind):
    frames = numbered(11)
    clip = read_clip(write(tmp_path / f"clip.{kind}", frames + frames[-1:] * 10, fps=10), 5)
    assert (clip.seconds, numbers(clip)) == (2, [0, 5, 10, 10, 10])


def test_fps_replaces_the_files_timing(tmp_path):
    path = write(tmp_path / "clip.gif", numbered(81), fps=16)  # GIF stores 60 ms for 62.5
    assert (read_clip(path).seconds, read_clip(path, fps=20).seconds) == (5, 4)


def test_rotation_is_applied(tmp_path):
    frame = np.zeros((24, 48, 3), np.uint8)
    frame[:, :24] = 255
    path = write(tmp_path / "phone.mp4", [frame] * 3)
    data = bytearray(path.read_bytes())
    # The track's display matrix, as a phone held upright writes it: a quarter turn clockwise.
    matrix = struct.pack(">9i", 0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30)
    start = data.index(b"tkhd") + 44
    data[start : start + 36] = matrix
    shown = np.asarray(read_clip(io.BytesIO(data)).frames[0])
    assert shown.shape == (48, 24, 3)
    assert shown[:20].min() > 240
    assert shown[28:].max() < 15


@pytest.mark.parametrize(
    ("kind", "codec"),
    [("webp", None), ("gif", None), ("mov", ("qtrle", "argb")), ("webm", ("libvpx-vp9", "yuva420p"))],
)
def test_transparent_pixels_stay_hidden(tmp_path, kind, codec):
    frames = [np.full((32, 32, 4), (255, 0, 0, 0), np.uint8) for _ in range(3)]
    for index, frame in enumerate(frames):
        frame[:16] = (0, 0, 200 + 20 * index, 255)
    shown = read_clip(write(tmp_path / f"clip.{kind}", frames, fps=10, codec=codec)).frames[-1]
    np.testing.assert_allclose(shown.getpixel((8, 28)), (128, 128, 128), atol=4)
    np.testing.assert_allclose(shown.getpixel((8, 4)), (0, 0, 240), atol=6)


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("libopus", rate=48000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4 * 48000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 48000, 0
        stream.container.mux([*sound.encode(silence), *sound.encode()])

    assert read_clip(write(tmp_path / "clip.webm", numbered(17), prepare=add_sound)).seconds == 1


def test_a_live_recording_and_a_cameras_trailer_are_no_damage(tmp_path):
    assert read_clip(write(tmp_path / "live.webm", numbered(17), options={"live": "1"})).seconds == 1
    recorded = write(tmp_path / "clip.mp4", numbered(17)).read_bytes()
    assert read_clip(io.BytesIO(recorded + b"the camera's own notes")).seconds == 1


def test_trimming(tmp_path):
    clip = read_clip(write(tmp_path / "clip.mp4", numbered(81)), 3, trim=(1, 2.0625))
    assert (numbers(clip), clip.length, clip.seconds) == ([16, 32, 48], 33, 2)


def test_a_ten_minute_video_is_neither_held_nor_decoded_whole(tmp_path, monkeypatch):
    path = write(tmp_path / "long.mp4", numbered(2401, 16, 16), fps=4)
    decode, decoded = decoders.VideoDecoder._decode, []

    def counting(*arguments):
        for frame in decode(*arguments):
            decoded.append(frame.pts)
            yield frame

    monkeypatch.setattr(decoders.VideoDecoder, "_decode", counting)
    clip = read_clip(path)
    assert (clip.seconds, numbers(clip)) == (600, [index % 85 for index in range(0, 2401, 120)])
    assert len(decoded) < 21 * 30


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("kind", [*KINDS, "avi", "faststart.mp4", "fragmented.mp4"])
def test_a_truncated_file_is_refused(tmp_path, kind, share):
    flags = {"faststart.mp4": "faststart", "fragmented.mp4": "frag_keyframe+empty_moov"}.get(kind)
    frames = list(np.random.default_rng(0).integers(0, 255, (30, 24, 32, 3), np.uint8))
    path = write(tmp_path / f"clip.{kind}", frames, options=flags and {"movflags": flags})
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(TSGError, match=r"Cannot read clip.*cut short"):
        read_clip(path)


@pytest.mark.parametrize("kind", ["mp4", "webm"])
def test_a_file_cut_exactly_between_frames_is_refused(tmp_path, kind):
    path = write(tmp_path / f"clip.{kind}", numbered(40), options={"movflags": "faststart"})
    with av.open(str(path)) as container:
        last = [packet.pos for packet in container.demux() if packet.size][-1]
    with pytest.raises(TSGError, match="cut short"):
        read_clip(io.BytesIO(path.read_bytes()[:last]))


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"Some notes.\n" * 9, "not a video")])
def test_files_that_are_no_video(tmp_path, content, message):
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(TSGError, match=message):
        read_clip(tmp_path / "clip.mp4")


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "gone.mp4", tmp_path):
        with pytest.raises(TSGError, match="Check the path"):
            read_clip(path)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "other.mp4", numbered(5))
    (tmp_path / "clip.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n", encoding="utf-8")
    with pytest.raises(TSGError, match="Cannot read"):
        read_clip("clip.mp4")


@pytest.mark.parametrize("kind", [*KINDS, "png", "jpg"])
def test_one_frame_is_refused(tmp_path, kind):
    path = tmp_path / f"still.{kind}"
    if kind in KINDS:
        write(path, numbered(1))
    else:
        Image.new("RGB", (8, 8)).save(path)
    with pytest.raises(TSGError, match="only one frame"):
        read_clip(path)


def test_frames_in_memory():
    frames = np.linspace(-1, 2, 7)[:, None, None, None] * np.ones((1, 4, 3000, 1))
    clip = sample_frames(frames, fps=29.97)
    assert [frame.getpixel((0, 0))[0] for frame in clip.frames] == [0, 0, 0, 128, 255, 255, 255]
    assert (clip.seconds, clip.frames[0].width) == (Fraction(600, 2997), 1280)


@pytest.mark.parametrize(
    ("frames", "fps", "samples", "message"),
    [
        (np.full((3, 4, 4, 3), np.nan), 16, 21, "NaN"),
        (np.zeros((3, 3, 8, 8)), 16, 21, "height, width"),
        (np.zeros((0, 4, 4, 3)), 16, 21, "no frames"),
        (np.zeros((3, 4, 4, 3)), 0, 21, "frame rate"),
        (np.zeros((3, 4, 4, 3)), 16, 1, "from 2 to 257"),
    ],
)
def test_bad_frames_in_memory(frames, fps, samples, message):
    with pytest.raises(TSGError, match=message):
        sample_frames(frames, fps, samples)
