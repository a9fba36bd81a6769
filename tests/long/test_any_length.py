"""TSG Long Video on a real server."""

import av
import pytest
from support.comfy_server import JobFailed, inputs_of, node, workflow
from support.takes import TEMPLATES, key_of, saved, saver_of, tiny_template

pytestmark = pytest.mark.comfyui

BEATS = "0-3s: red\n3-5s: green\n5-8s: blue\n8-11s: red"
CHECKING = {"spec": ["2", 0], "labeller": ["rule", 0], "frames": 0, "unclear": "cannot-tell"}


def demo(duration=11.0, prompt=BEATS, keeper=None, **inputs):
    graph = {key: value for key, value in workflow("demo").items() if int(key) <= 8}
    graph["2"]["inputs"].update(text="", prompt=prompt, duration=duration)
    graph["3"]["inputs"]["prompt"] = ["2", 3]
    graph["7"]["inputs"].update(steps=10, seed=["seed", 0])
    graph |= {"rule": node("TSGPixelLabeller"), "seed": node("PrimitiveInt", value=3)}
    own = {
        "TSGRetry": {"seed": ["seed", 0], "budget": 4},
        "TSGRetake": {"span": "", "tries": 3, "redo": "picture", "seed": 0},
    }
    if keeper:
        graph["keeper"] = node(keeper, images=["8", 0], **CHECKING, **own[keeper])
    given = {"images": ["keeper" if keeper else "8", 0], "spec": ["2", 0], "seed": 0, "redo": ""}
    graph["long"] = node("TSGLongVideo", **given | inputs)
    return graph | {"whole": node("SaveTake", images=["long", 0])}


def clips(job, key="long"):
    return job.outputs[key]["tsg_result"][0]["clips"]


@pytest.mark.parametrize("keeper", ["TSGRetry", "TSGRetake"])
def test_each_clip_has_its_own_beats_and_check_and_the_whole_passes(comfy_server, keeper):
    graph = demo(keeper=keeper) | {"check": node("TSGSpecChecker", images=["long", 0], **CHECKING)}
    job = comfy_server.run(graph)
    assert [clip["prompt"] for clip in clips(job)] == ["0-3s: red", "0-2s: green", "0-3s: blue", "0-3s: red"]
    assert [clip["satisfied"] for clip in clips(job)] == [True] * 4
    (report,) = job.outputs["check"]["tsg_report"]
    assert report["satisfied"] and report["clip"]["length"] == len(saved(job, "whole").images) == 177


def test_redoing_a_clip_or_rewording_a_late_beat_keeps_the_clips_before_it(comfy_server):
    first = saved(comfy_server.run(demo()), "whole").images
    job = comfy_server.run(demo(redo="clip 3"))
    again, join = saved(job, "whole").images, clips(job)[1]["end"]
    assert again[:join].equal(first[:join]) and not again[join:].equal(first[join:])
    assert job.log.count("steered 10 steps") == 2
    job = comfy_server.run(demo(redo="clip 3", prompt=BEATS.replace("11s: red", "11s: green")))
    assert saved(job, "whole").images[:129].equal(again[:129])
    assert job.log.count("steered 10 steps") == 2  # the user's own nodes, and the last clip


def test_a_retake_inside_a_long_video_takes_its_span_in_the_finished_video_s_seconds(comfy_server):
    graph = demo(keeper="TSGRetake")
    before = saved(comfy_server.run(graph), "whole").images
    graph["keeper"]["inputs"]["span"] = "9-10s"
    after = saved(comfy_server.run(graph), "whole").images
    changed = (before != after).flatten(1).any(1).nonzero().flatten() / 16
    assert 8.5 < changed.min() < 9 and 10 < changed.max() < 10.5


@pytest.mark.slow
@pytest.mark.parametrize("name", TEMPLATES)
def test_only_the_duration_changes_a_template_from_10_s_to_40_s(comfy_server, name):
    graph = tiny_template(comfy_server, name)
    (spec,), (video,) = inputs_of(graph, "TSGTemporalSpec"), inputs_of(graph, "CreateVideo")
    for seconds in (10, 40):
        spec["duration"] = seconds
        job = comfy_server.run(graph | {"whole": saver_of(video)})
        whole, made = saved(job, "whole"), clips(job, key_of(graph, "TSGLongVideo"))
        assert len(whole.images) == seconds * spec["fps"] + 1 == made[-1]["end"]
        assert all(clip["satisfied"] for clip in made) and "not_satisfied" not in str(job.files)
        (file,) = [file for file in job.files if file.suffix == ".mp4"]
        with av.open(file) as container:
            assert container.streams.video[0].frames == len(whole.images)
            assert len(container.streams.audio) == (not name.startswith("wan"))
        if whole.audio is not None:
            assert whole.audio.shape[-1] / whole.rate == pytest.approx(
                len(whole.images) / spec["fps"], abs=1e-3
            )
            assert whole.audio[..., -whole.rate :].any()


@pytest.mark.parametrize("duration", [0.0, 1.9])
def test_a_short_duration_or_none_is_one_clip(comfy_server, duration):
    job = comfy_server.run(demo(duration, "0-1s: red\n1-1.9s: green"))
    assert len(saved(job, "whole").images) == (31 if duration else 49)


def test_a_length_that_was_typed_twice_follows_the_clips(comfy_server):
    graph = demo(5.0, "0-3s: red\n3-5s: green")
    graph["5"]["inputs"]["length"] = 49
    assert len(saved(comfy_server.run(graph), "whole").images) == 81


def test_a_long_video_with_a_failed_clip_is_saved_apart(comfy_server):
    graph = demo(5.0, "0-3s: red\n3-5s: green", "TSGRetake")
    graph["6"]["inputs"]["rho"], graph["keeper"]["inputs"]["tries"] = 0.0, 0
    graph["2"]["inputs"].update(text="cyan only 1-2s", prompt="a cyan box\n0-3s: red\n3-5s: green")
    graph["video"] = node("CreateVideo", images=["long", 0], fps=["2", 2])
    graph["save"] = node("SaveVideo", video=["video", 0], filename_prefix="long", format="auto", codec="auto")
    job = comfy_server.run(graph)
    assert [file.parent.name for file in job.files if file.suffix == ".mp4"] == ["not_satisfied"]
    assert "Not satisfied: clip 1" in job.log


def _without_the_node(graph):
    del graph["long"]
    graph["whole"]["inputs"]["images"] = ["8", 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (_without_the_node, "Only the first clip would be made"),
        (lambda graph: graph["long"]["inputs"].update(redo="9"), "no clip 9"),
        (lambda graph: graph["long"]["inputs"].update(redo="1"), "sampler's own seed"),
        (lambda graph: graph["3"]["inputs"].update(prompt=BEATS), "not the first clip's own prompt"),
        (lambda graph: graph["2"]["inputs"].update(text="cyan after 9s"), "Clip 4 must show cyan"),
        (lambda graph: graph["2"]["inputs"].update(duration=900.0), "the limit is 200"),
        (lambda graph: graph["2"]["inputs"].update(prompt=f'She says "Hi".\n{BEATS}'), "every clip"),
        (
            lambda graph: graph["2"]["inputs"].update(prompt=f"{BEATS}\nAudio: a bell at 2s"),
            "2s” is in no beat",
        ),
    ],
)
def test_what_would_go_wrong_in_a_later_clip_is_refused_before_the_first(comfy_server, change, message):
    graph, seen = demo(), len(comfy_server.log())
    graph["seed"]["inputs"]["value"] = 4711
    change(graph)
    with pytest.raises(JobFailed, match=message):
        comfy_server.run(graph)
    assert "steered 10 steps" not in comfy_server.log()[seen:]


def test_an_end_image_is_refused_since_every_clip_would_end_on_it(comfy_server):
    graph = tiny_template(comfy_server, "minimax_h3")
    inputs_of(graph, "TSGTemporalSpec")[0]["duration"] = 10
    (inputs,) = inputs_of(graph, "MiniMaxH3ImageToVideo")
    inputs["last_frame"] = inputs["first_frame"]
    with pytest.raises(JobFailed, match="MiniMaxH3ImageToVideo #7 has an end image"):
        comfy_server.run(graph)
