"""The language nodes and their workflows, through a real server's API."""

import json
import shutil

import pytest
from support.comfy_graphs import shrink
from support.comfy_server import JobFailed, inputs_of, node, workflow
from support.video_qa import FRAMES, profile_for, save_clip, tiny_vlm

from tsg_core.media.write import write_video

pytestmark = pytest.mark.comfyui


@pytest.fixture(scope="module")
def server(comfy_server, tmp_path_factory):
    """With a tiny Qwen3-VL, its profile and some clips."""
    base, vlm = comfy_server.base, tiny_vlm("qwen3_vl", tmp_path_factory)
    shutil.copytree(vlm.name, base / "models/vlm/deep")
    profile_for(vlm).save(base / "models/tsg_profiles/mine.json")
    profile_for(tiny_vlm("smolvlm", tmp_path_factory)).save(base / "models/tsg_profiles/other.json")
    (base / "input/clips").mkdir()
    save_clip(base / "input/clips/a.webp", FRAMES[:4])
    write_video(base / "input/clip.mp4", FRAMES, 4)
    return comfy_server


def question_graph(profile=None):
    graph = workflow("video_question")
    inputs_of(graph, "TSGLoadVLM")[0]["model"] = "deep"
    graph["4"]["inputs"]["max_tokens"] = 4
    if profile:
        graph["2"] = node("TSGLoadProfile", name=profile)
    return graph


def test_the_question_workflow_saves_a_profile_that_loads_again(server):
    graph = question_graph()
    graph["4"]["inputs"]["beta"] = 0  # random weights may peak in the last layer
    job = server.run(graph)
    [name] = job.outputs["2"]["tsg_profile"]
    assert (server.base / "output/tsg_profiles" / name).with_suffix(".png").is_file()
    assert job.outputs["5"]["text"] == job.outputs["4"]["text"]
    graph["2"] = node("TSGLoadProfile", name=name)
    assert server.run(graph).outputs["4"]["text"] == job.outputs["4"]["text"]


def test_injection_changes_the_answer_and_says_so(server):
    graph = question_graph("mine.json")
    graph["4"]["inputs"].update(beta=10, inject="every")
    injected = server.run(graph).outputs["4"]
    assert "layer 1 at every token, with beta 10" in injected["tsg_note"][0]
    del graph["4"]["inputs"]["profile"]
    with pytest.raises(JobFailed, match="TSG Estimate Profile"):
        server.run(graph)
    graph["4"]["inputs"].update(beta=-1, inject="first")
    plain = server.run(graph).outputs["4"]
    assert "TSG Estimate Profile" in plain["tsg_note"][0]
    assert plain["text"] != injected["text"]


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("other.json", "made for another model"),
        ("../tsg_profiles/mine.json", "no profile.*TSG Estimate Profile"),
    ],
)
def test_a_wrong_profile_is_explained(server, name, error):
    with pytest.raises(JobFailed, match=error):
        server.run(question_graph(name))


def test_clips_come_only_from_the_input_folder(server):
    graph = question_graph()
    graph["2"]["inputs"]["folder"] = "../output"
    with pytest.raises(JobFailed, match="input folder"):
        server.run(graph)


def test_the_checker_takes_questions(server):
    graph = {key: question_graph("mine.json")[key] for key in "123"}
    graph["spec"] = node("TSGTemporalSpec", text="cat or not cat throughout", length=16, fps=4.0)
    checking = {
        "spec": ["spec", 0],
        "labeller": ["1", 0],
        "video": ["3", 0],
        "frames": 2,
        "unclear": "absent",
    }
    graph["check"] = node("TSGSpecChecker", **checking, questions="Up? yes\nUp? no", profile=["2", 0])
    [report] = server.run(graph).outputs["check"]["tsg_report"]
    is_clear = report["questions"][0]["answer"] is not None  # random weights seldom say yes or no
    assert sorted(question["holds"] for question in report["questions"]) == [False, is_clear]
    assert all(line["holds"] for line in report["lines"])
    assert not report["satisfied"]


def test_a_written_spec_steers_the_sampler(server):
    graph = shrink(workflow("v2/wan21_spec_from_prompt"))
    inputs_of(graph, "KSampler")[0]["steps"] = 2
    graph["15"] = node("ScriptedVLM", replies=json.dumps(["puppy throughout", "dog then cat"]))
    job = server.run(graph)
    assert job.outputs["5"]["tsg_spec"][0]["text"] == "cat appears after 2 seconds"
    assert 'cat = "cat"' in job.log
    assert any(file.suffix == ".mp4" for file in job.files)
    graph["16"]["inputs"]["prompt"] = "A dog and a cat in a park."
    job = server.run(graph)
    assert job.outputs["5"]["tsg_spec"][0]["text"] == "dog then cat"
    assert "usual words about time" in job.log
