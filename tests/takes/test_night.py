"""TSG Takes on a real server, and the folder that it fills."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import av
import pytest
from support.comfy_server import JobFailed, inputs_of, node, workflow
from support.takes import key_of, tiny_template

from tsg_core.errors import TSGError
from tsg_core.takes.ledger import read_entries
from tsg_core.testbed.cases import CASES

FROZEN = Path(__file__).parents[1] / "fixtures" / "v3"


def night(folder, takes=6, first=0):
    graph = {key: value for key, value in workflow("demo").items() if int(key) <= 8}
    graph["2"]["inputs"]["text"] = CASES["exr"].spec + "\n# <script>alert(1)</script>"
    graph["3"]["inputs"]["prompt"] = "a yellow box"
    graph["6"]["inputs"]["mode"] = "cfg+tsg"  # in which some seeds fail
    graph["7"]["inputs"].update(seed=["seed", 0], steps=10, sampler_name="uni_pc")
    own = {"images": ["8", 0], "seed": ["seed", 0], "takes": takes, "folder": folder}
    checking = {"spec": ["2", 0], "labeller": ["rule", 0], "frames": 0, "unclear": "cannot-tell"}
    return graph | {
        "seed": node("PrimitiveInt", value=first),
        "rule": node("TSGPixelLabeller"),
        "takes": node("TSGTakes", **own, **checking),
    }


@pytest.mark.comfyui
def test_takes_are_sorted_shown_on_a_sheet_and_open_on_their_seeds(comfy_server):
    (data,) = comfy_server.run(night("night/one")).outputs["takes"]["tsg_result"]
    folder = comfy_server.base / "output" / "night" / "one"
    assert len({take["seed"] for take in data["takes"]}) == 6 and 0 < data["passed"] < 6
    sheet = (folder / "takes.html").read_text(encoding="utf-8")
    assert "<script>" not in sheet
    assert {unquote(file) for file in re.findall('src="(.*?)"', sheet)} == {
        take["file"] for take in data["takes"]
    }
    for take in data["takes"]:
        assert take["file"].startswith("passed/" if take["satisfied"] else "not_satisfied/")
        assert f"Seed {take['seed']}<" in sheet and bool(take["reasons"]) != take["satisfied"]
        with av.open(folder / take["file"]) as video:
            assert json.loads(video.metadata["prompt"])["seed"]["inputs"] == {"value": take["seed"]}
    assert {path.name for path in folder.iterdir()} == {"passed", "not_satisfied", "takes.html", "takes.json"}


@pytest.mark.comfyui
def test_a_cancelled_night_loses_no_take_and_goes_on_where_it_stopped(comfy_server):
    seen, folder = len(comfy_server.log()), comfy_server.base / "output" / "cancelled"
    queued = comfy_server.queue(night("cancelled", 200, first=5))
    comfy_server.until(lambda: "Seeds done: 2 of" in comfy_server.log()[seen:])
    comfy_server.post("/interrupt", {})
    with pytest.raises(JobFailed, match="cancelled"):
        comfy_server.wait(queued)
    before = read_entries(folder)
    written = [(folder / entry.file).stat().st_mtime_ns for entry in before]
    comfy_server.run(night("cancelled", len(before) + 1, first=5))
    assert len(before) >= 2 and read_entries(folder)[:-1] == before
    assert written == [(folder / entry.file).stat().st_mtime_ns for entry in before]

    other = night("cancelled", 1, first=5)
    other["3"]["inputs"]["prompt"] = "a yellow box, a red light"
    comfy_server.run(other)
    assert len({entry.file for entry in read_entries(folder)}) == len(before) + 2


@pytest.mark.comfyui
@pytest.mark.parametrize("folder", ["../outside", "/tmp/outside", "a/../..", " "])
def test_takes_stay_inside_the_output_folder(comfy_server, folder):
    with pytest.raises(JobFailed, match="no folder inside"):
        comfy_server.run(night(folder))


@pytest.mark.comfyui
def test_the_template_saves_each_take_with_its_sound(comfy_server):
    graph = tiny_template(comfy_server, "minimax_h3_takes")
    inputs_of(graph, "TSGTakes")[0]["takes"] = 2
    (data,) = comfy_server.run(graph).outputs[key_of(graph, "TSGTakes")]["tsg_result"]
    assert data["passed"] == 2
    for take in data["takes"]:
        with av.open(comfy_server.base / "output" / "takes" / take["file"]) as video:
            assert (video.streams.video[0].frames, len(video.streams.audio)) == (124, 1)


def test_the_first_version_of_a_list_of_takes_opens_whole():
    stored = json.loads((FROZEN / "takes.json").read_text(encoding="utf-8"))["takes"]
    assert stored and [vars(entry) for entry in read_entries(FROZEN)] == stored


@pytest.mark.parametrize(("text", "message"), [("[1, 2", "not a list of takes"), ('{"version": 2}', "newer")])
def test_a_list_of_takes_that_cannot_be_read_is_not_replaced(tmp_path, text, message):
    (tmp_path / "takes.json").write_text(text, encoding="utf-8")
    with pytest.raises(TSGError, match=message):
        read_entries(tmp_path)
