"""Whatever a saver writes gives the verdict of the frames that went in. Bad input exits 2."""

import json
import os
import re
import shutil
import sys
import weakref
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support.videos import numbered, numbers, write

from tsg_core import Spec, TSGError
from tsg_core.checker.cache import CachedLabeller, MemoryStore
from tsg_core.checker.check import check
from tsg_core.checker.picture import draw_report
from tsg_core.checker.steered import sample
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.cli import main
from tsg_core.media.clip import Footage
from tsg_core.media.read import open_footage, read_clip

FAULTS = Path(__file__).parent / "faults"
BLUE_AT_3S = FAULTS / "blue_at_3s_81_frames.mp4"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(video, spec, *options):
        Path("spec.tsg").write_text(spec, encoding="utf-8")
        labeller = [] if "--labels" in options else ["--pixel-rule"]
        status = main(["check", str(video), "--spec", "spec.tsg", *labeller, *map(str, options), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("file", "spec", "options", "status"),
    [
        ("blue_at_2s_49_frames.mp4", "blue appears at 2s", "", 0),
        ("blue_at_2s_49_frames.mp4", "blue appears at 2s", "--frames 21", 0),
        ("blue_at_2s_49_frames.mp4", "blue appears at 2s", "--video-model ltx", 0),
        ("blue_at_2s_49_frames.mp4", "blue appears at 2s", "--paper", 1),
        ("blue_at_2s_49_frames.mp4", "blue appears at 2.75s", "--frames 21", 1),
        ("blue_at_2s_49_frames.mp4", "blue appears at 2.75s", "--tolerance 0.75", 0),
        *(
            (f"blue_at_3s{ending}", spec, "", status)
            for ending in (".webp", ".png", "_merged.gif")
            for spec, status in (("no blue before 3s", 0), ("blue sometime before 3s", 1), ("blue 4-5s", 0))
        ),
        ("blue_at_3s_merged.gif", "blue from 3s to 4s", "--fps 16", 0),
        ("still_for_the_last_4s.mp4", "blue from 2s to 4s", "", 0),
    ],
)
def test_files_that_the_first_release_misread(command, file, spec, options, status):
    assert command(FAULTS / file, spec, *options.split())[0] == status


def levels(length, kind):
    """Each frame's number, as `numbered` draws it. Savers merge equal frames."""
    if kind == "moving":
        return [frame % 80 for frame in range(length)]
    return [(frame + 3) // 4 if kind == "in fours" else int(frame >= 31) for frame in range(length)]


def pictures(values):
    frames = numbered(81, 16, 16)
    return [frames[value] for value in values]


def assert_same(footage, values, fps):
    assert (footage.length, footage.rate) == (len(values), fps)
    assert numbers(footage.at(range(len(values)))) == values


@pytest.mark.parametrize("kind", ["moving", "in fours", "two stills"])
@pytest.mark.parametrize(("length", "fps"), [(81, 16), (49, 8), (121, 24), (126, 25), (61, 30), (37, 12)])
@pytest.mark.parametrize(
    ("ending", "rounding"), [("webp", int), ("png", int), ("webp", round), ("gif", round)]
)
def test_animations_as_comfyui_and_video_helper_suite_time_them(
    tmp_path, ending, rounding, length, fps, kind
):
    values, path = levels(length, kind), tmp_path / f"clip.{ending}"
    first, *rest = map(Image.fromarray, pictures(values))
    first.save(
        path, save_all=True, append_images=rest, duration=rounding(1000 / fps), lossless=True, method=0
    )
    assert_same(open_footage(path, likely_fps=fps), values, fps)
    if kind != "two stills":
        assert_same(open_footage(path), values, fps)


@pytest.mark.parametrize("fps", [16, 24, 30])
def test_a_gif_whose_delays_alternate_as_ffmpeg_and_gifski_write_them(tmp_path, fps):
    values = levels(2 * fps + 1, "moving")
    times = [10 * round(frame * 100 / fps) for frame in range(len(values))]
    assert_same(open_footage(write(tmp_path / "clip.gif", pictures(values), times=times)), values, fps)


def test_a_gif_that_fits_two_rates_says_so(command):
    path = write(Path("clip.gif"), pictures(levels(49, "moving")), fps=25)
    assert "fits 24 and 25 frames a second alike" in command(path, "red sometime")[1]["warnings"][0]
    assert command(path, "red sometime", "--fps", 25)[1]["warnings"] == []


@pytest.mark.parametrize(
    ("ending", "codec"),
    [
        ("mp4", ("libx264", "yuv420p10le")),
        ("mov", ("prores_ks", "yuv422p10le")),
        ("mkv", ("ffv1", "yuv444p12le")),
        ("mkv", ("ffv1", "bgra")),
    ],
)
def test_video_helper_suites_deeper_formats(tmp_path, ending, codec):
    footage = open_footage(write(tmp_path / f"clip.{ending}", pictures(range(0, 81, 5)), codec=codec))
    assert (footage.length, footage.rate) == (17, 16)
    assert numbers(footage.at(range(17))) == pytest.approx(range(0, 81, 5), abs=1)


@pytest.mark.comfyui
@pytest.mark.parametrize(
    "saver", ["SaveAnimatedWEBP", "SaveAnimatedPNG", "SaveWEBM", "SaveVideo", "SaveImage"]
)
def test_comfyuis_own_savers(comfy, saver, monkeypatch):
    import torch

    values, prefix = levels(49, "in fours"), f"{saver}/clip"
    images = torch.from_numpy(np.stack(pictures(values))).repeat(1, 4, 4, 1) / 255
    inputs = {
        "SaveAnimatedWEBP": {"fps": 24.0, "lossless": True, "quality": 0, "method": "fastest"},
        "SaveAnimatedPNG": {"fps": 24.0, "compress_level": 1},
        "SaveWEBM": {"fps": 24.0, "codec": "vp9", "crf": 4.0},
        "SaveImage": {},
    }
    if saver == "SaveVideo":
        video = comfy.one("CreateVideo", images=images, fps=24.0)
        (comfy.base / "output" / saver).mkdir()
        video.save_to(str(comfy.base / "output" / f"{prefix}.mp4"))
    else:
        from comfy_extras import nodes_images

        if hasattr(nodes_images, saver):
            monkeypatch.setitem(comfy.nodes.NODE_CLASS_MAPPINGS, saver, getattr(nodes_images, saver))
        comfy.call(saver, images=images, filename_prefix=prefix, **inputs[saver])
    folder = comfy.base / "output" / saver
    footage = open_footage(folder, fps=24) if saver == "SaveImage" else open_footage(*folder.iterdir())
    assert_same(footage, values, 24)


def test_numbered_pictures_among_other_files(tmp_path):
    for clip in (1, 2):
        Image.new("RGB", (8, 8)).save(tmp_path / f"clip_{clip:05}.png")
        for number, frame in enumerate(numbered(5 * clip), 1):
            Image.fromarray(frame).save(tmp_path / f"clip_{clip:05}.{number:03}.png")
    assert_same(open_footage(tmp_path / "clip_00002.001.png", fps=16), list(range(10)), 16)
    with pytest.raises(TSGError, match="several series of pictures"):
        open_footage(tmp_path, fps=16)
    with pytest.raises(TSGError, match="Give its frame rate"):
        open_footage(tmp_path / "clip_00001.001.png")
    (tmp_path / "clip_00002.004.png").unlink()
    with pytest.raises(TSGError, match=r"after .*003.png is missing"):
        open_footage(tmp_path / "clip_00002.001.png", fps=16)


# BT.2408's signals for an 18% grey card and for white paper.
@pytest.mark.parametrize(
    ("transfer", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)], ids=["PQ", "HLG"]
)
def test_hdr_is_tone_mapped(tmp_path, transfer, grey, white):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    frames = [np.full((16, 16, 3), round(255 * level), np.uint8) for level in (0, grey, white, 1)]
    clip = read_clip(write(tmp_path / "clip.mp4", frames, codec=("libx264", "yuv420p10le"), prepare=tag))
    assert [frame.getpixel((8, 8))[0] for frame in clip.frames] == pytest.approx([0, 100, 248, 255], abs=5)


def test_bt709_colours_are_decoded_as_they_are_tagged(tmp_path):
    with av.open(str(tmp_path / "clip.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=16, width=16, height=16)
        stream.codec_context.colorspace = 1
        for _ in range(2):
            frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), (30, 200, 60), np.uint8))
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        container.mux(stream.encode())
    assert read_clip(tmp_path / "clip.mp4").frames[0].getpixel((8, 8)) == pytest.approx((30, 200, 60), abs=4)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("rows_sorted_as_text.csv", "line 14.*2 comes after 19"),
        ("first_two_seconds_only.csv", "0 s to 2 s.*5 s"),
    ],
)
def test_tables_that_do_not_follow_the_clip(command, labels, message):
    status, data = command(BLUE_AT_3S, "no blue before 3s", "--labels", FAULTS / labels)
    assert status == 2
    assert re.search(message, data["error"])


def test_a_report_serves_its_own_clip_under_any_name_and_no_other(command):
    assert command(BLUE_AT_3S, "blue appears at 3s", "--report", "report.json")[0] == 0
    status, data = command(FAULTS / "blue_at_3s.webp", "blue appears at 3s", "--labels", "report.json")
    assert (status, data["warnings"]) == (0, [])
    for other in ("still_for_the_last_4s.mp4", "blue_at_2s_49_frames.mp4"):
        shutil.copy(FAULTS / other, BLUE_AT_3S.name)
        status, data = command(BLUE_AT_3S.name, "blue sometime", "--labels", "report.json")
        assert (status, "made for another clip" in data["error"]) == (2, True)


def test_the_frozen_report_with_colours_and_offsets_still_opens(command):
    path = Path(__file__).parents[1] / "fixtures" / "v2" / "check_report.json"
    frozen = json.loads(path.read_bytes())
    status, data = command(BLUE_AT_3S, frozen["spec"], "--labels", path)
    assert (status, data["warnings"], data.keys() >= frozen.keys()) == (1, [], True)
    for key in ("labels", "steered", "blamed"):
        assert data[key] == frozen[key]
    assert data["lines"][0]["offsets"] == frozen["lines"][0]["offsets"] != []


def test_an_older_report_of_another_name_is_used_with_a_warning(command):
    frozen = Path(__file__).parents[1] / "fixtures" / "v1" / "check_report.json"
    assert "a report on clip.mp4" in command(BLUE_AT_3S, "dog sometime", "--labels", frozen)[1]["warnings"][0]


def test_a_batch_in_a_file_is_pointed_out_and_interpolation_can_be_named(command):
    frames = list(open_footage(BLUE_AT_3S).decode(range(81)))
    path = write(Path("twice.mp4"), [np.asarray(frame) for frame in frames for _ in range(2)], fps=32)
    assert "2 clips of 81 frames" in command(path, "blue sometime")[1]["warnings"][0]
    status, data = command(path, "blue appears at 3s", "--length", 81)
    assert (status, data["warnings"], data["frames"]) == (0, [], list(range(0, 161, 8)))


@pytest.mark.parametrize("option", ["--labels", "--profile"])
def test_a_huge_number_in_json_is_bad_input(command, option):
    Path("huge.json").write_text(f'{{"version": {"9" * 5000}}}', encoding="utf-8")
    status, data = command(BLUE_AT_3S, "blue sometime", option, "huge.json")
    assert (status, "huge.json" in data["error"]) == (2, True)


def test_a_fault_that_nobody_foresaw_does_not_read_as_a_verdict(command, monkeypatch):
    monkeypatch.setattr("tsg_core.cli.check.check", lambda *_, **__: 1 / 0)
    status, data = command(BLUE_AT_3S, "blue sometime")
    assert (status, "ZeroDivisionError" in data["error"]) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs such names")
def test_file_names_that_are_not_utf8(command):
    video, labels = (os.fsdecode(b"caf\xe9" + ending) for ending in (b".mp4", b".txt"))
    shutil.copy(BLUE_AT_3S, video)
    Path(labels).write_text("blue: " + "1" * 21, encoding="utf-8")
    outputs = ("--report", f"{video}.json", "--picture", f"{video}.png")
    assert command(video, "blue throughout", "--labels", labels, *outputs)[0] == 0
    assert json.loads(Path(f"{video}.json").read_bytes())["labeller"] == "caf?.txt"


def test_a_file_that_the_command_did_not_write_is_kept(command):
    Path("notes.json").write_text("mine", encoding="utf-8")
    assert command(BLUE_AT_3S, "blue sometime", "--report", "notes.json")[0] == 2
    assert Path("notes.json").read_text(encoding="utf-8") == "mine"
    assert command(BLUE_AT_3S, "blue sometime", "--report", "notes.json", "--overwrite")[0] == 0
    assert command(BLUE_AT_3S, "red sometime", "--report", "notes.json")[0] == 0


@pytest.mark.parametrize("text", ["cat appears", "0-2s: a cat walks by"])
def test_no_more_frames_are_alive_at_ten_times_the_length(text):
    from support.vlms import ScriptedVLM

    def most_alive(length):
        alive, counts = weakref.WeakValueDictionary(), []

        def decode(indices):
            for index in indices:
                alive[len(counts)] = frame = Image.new("RGB", (32, 32), (index % 256, index // 256, 0))
                counts.append(len(alive))
                yield frame

        spec = Spec.parse(text)
        clip = sample(Footage(length, Fraction(16), decode), spec)
        report = check(clip, spec, CachedLabeller(YesNoLabeller(ScriptedVLM()), MemoryStore()))
        assert len(report.to_dict()["frames"]) == length // 4 + 1
        draw_report(report)
        return max(counts)

    assert most_alive(801) <= most_alive(81)
