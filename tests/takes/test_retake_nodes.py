"""TSG Retake on a real server."""

import shutil

import pytest
import torch
from support.comfy_server import JobFailed, inputs_of, node, workflow
from support.takes import TEMPLATES, key_of, require, saved, saver_of, tiny_template

from tsg_core.testbed.cases import CASES

pytestmark = pytest.mark.comfyui

CHECKING = {"spec": ["spec", 0], "labeller": ["rule", 0], "frames": 0, "unclear": "cannot-tell"}
RETAKE = {"span": "", "tries": 2, "redo": "picture and sound", "seed": 0}


def retaking(graph, images, **inputs):
    return graph | {
        "retake": node("TSGRetake", **{"images": images, **RETAKE, **CHECKING, **inputs}),
        "after": node("SaveTake", images=["retake", 0]),
    }


def demo(text="red then green then blue", prompt="a light that shows red, green and blue", **inputs):
    graph = {key: value for key, value in workflow("demo").items() if int(key) <= 8}
    graph["2"]["inputs"]["text"], graph["3"]["inputs"]["prompt"] = text, prompt
    graph["7"]["inputs"]["steps"] = 10
    graph |= {"rule": node("TSGPixelLabeller"), "before": node("SaveTake", images=["8", 0])}
    return retaking(graph, ["8", 0], **{"spec": ["2", 0], **inputs})


def result(job, key="retake"):
    return job.outputs[key]["tsg_result"][0]


def require_untouched_outside(spans, before, after, rate):
    """Time runs along the first dimension."""
    times = torch.arange(len(before)) / rate
    inside = sum(((start - 1e-6 <= times) & (times <= end + 1e-6) for start, end in spans), times < 0)
    assert before.shape == after.shape and before[~inside].equal(after[~inside]) and (~inside).any()
    assert not before[inside].equal(after[inside])


@pytest.mark.parametrize("family", ["wan", "ltx", "minimax"])
def test_a_failed_take_from_a_file_is_retaken_and_passes_with_its_other_frames_unchanged(
    comfy, comfy_server, family
):
    require(comfy_server, dict(zip(("wan", "ltx", "minimax"), TEMPLATES.values(), strict=True))[family])
    from tsg_bench.students.graphs import student_graph

    late = student_graph(family, "a red light, a cyan box", "red throughout\ncyan appears at 80%", seed=1)
    late["video"] = node("CreateVideo", images=["decode", 0], fps=["spec", 2])
    late["save"] = node("SaveVideo", video=["video", 0], filename_prefix="late", format="auto", codec="auto")
    (file,) = comfy_server.run(late).files
    shutil.copy(file, comfy_server.base / "input" / f"late_{family}.mp4")

    graph = student_graph(family, "a red light, a cyan box", "red throughout\ncyan appears at 55%", seed=1)
    graph["file"], graph["parts"] = (
        node("LoadVideo", file=f"late_{family}.mp4"),
        node("GetVideoComponents", video=["file", 0]),
    )
    graph["before"] = node("SaveTake", images=["parts", 0])
    job = comfy_server.run(retaking(graph, ["decode", 0], video=["file", 0]))
    data = result(job)
    assert data["satisfied"] and not data["attempts"][0]["report"]["satisfied"]
    require_untouched_outside(
        data["retaken"],
        saved(job, "before").images,
        saved(job, "after").images,
        graph["spec"]["inputs"]["fps"],
    )
    assert not list(comfy_server.base.glob("output/video/tsg_best_so_far_0*"))


def test_a_retake_follows_a_retry_and_mends_the_take_that_it_kept(comfy_server):
    graph = demo(CASES["exr"].spec, "a yellow box") | {"seed": node("PrimitiveInt", value=0)}
    graph["6"]["inputs"]["mode"] = "cfg+tsg"  # in which this seed fails
    graph["7"]["inputs"].update(seed=["seed", 0], sampler_name="uni_pc")
    graph["retry"] = node(
        "TSGRetry", images=["8", 0], seed=["seed", 0], budget=1, **CHECKING | {"spec": ["2", 0]}
    )
    graph["retake"]["inputs"].update(images=["retry", 0], tries=4)
    job = comfy_server.run(graph)
    assert not result(job, "retry")["satisfied"] and result(job)["satisfied"]
    assert job.log.count("Attempt 1 of 1") <= 1
    require_untouched_outside(
        result(job)["retaken"], saved(job, "before").images, saved(job, "after").images, 16
    )


def test_a_take_that_passes_is_not_retaken_and_a_worse_retake_never_replaces_one(comfy_server):
    passed = comfy_server.run(demo())
    assert len(result(passed)["attempts"]) == 1 and "nothing to retake" in passed.log

    graph = demo(span="1-2s", spec=["checked", 0], video=["video", 0])
    graph["checked"] = node("TSGTemporalSpec", text="red then green then blue", length=49, fps=16.0)
    graph["video"] = node("CreateVideo", images=["8", 0], fps=16.0)
    # The retakes come from a sampler that is steered to other colours.
    graph["other"] = node("TSGTemporalSpec", text="cyan throughout", length=49, fps=16.0)
    graph["text"] = node("TSGTextEncode", clip=["1", 1], prompt="a cyan box", spec=["other", 0])
    graph["sampler"] = node("KSampler", **graph["7"]["inputs"] | {"positive": ["text", 0]})
    graph["decode"] = node("VAEDecode", samples=["sampler", 0], vae=["1", 2])
    graph["retake"]["inputs"]["images"] = ["decode", 0]
    job = comfy_server.run(graph)
    assert [attempt["report"]["satisfied"] for attempt in result(job)["attempts"]] == [True, False, False]
    assert result(job)["retaken"] == [] and saved(job, "after").images.equal(saved(job, "before").images)


def test_a_retake_keeps_the_side_of_a_choice_that_the_take_has_taken(comfy_server):
    for seed in range(4):
        graph = demo(
            "red or green throughout\nnever red and green together",
            "a red or green light",
            span="1-2s",
            tries=1,
        )
        graph["7"]["inputs"]["seed"] = seed
        job = comfy_server.run(graph)
        take, retake = (attempt["report"]["labels"] for attempt in result(job)["attempts"])
        assert take == retake and result(job)["best"] == 1


@pytest.mark.parametrize(
    ("name", "redo"),
    [*((name, "picture and sound") for name in TEMPLATES), ("ltx23", "picture"), ("minimax_h3", "sound")],
)
def test_a_template_retakes_a_beat_and_keeps_the_other_frames_and_samples(comfy_server, name, redo):
    graph = tiny_template(comfy_server, name)
    inputs_of(graph, "TSGTemporalSpec")[0]["prompt"] = "A park.\n0-2s: a dog\n2-3s: a cat\n3-5s: a bird"
    (retake,), (video,) = inputs_of(graph, "TSGRetake"), inputs_of(graph, "CreateVideo")
    retake.update(span="Beat 2", redo=redo)
    job = comfy_server.run(graph | {"before": saver_of(retake), "after": saver_of(video)})
    before, after, fps = (
        saved(job, "before"),
        saved(job, "after"),
        inputs_of(graph, "TSGTemporalSpec")[0]["fps"],
    )
    ((start, end),) = result(job, key_of(graph, "TSGRetake"))["retaken"]
    assert 1.3 < start < 2 and 3 < end < 3.7
    if "picture" in redo:
        require_untouched_outside([(start, end)], before.images, after.images, fps)
    else:
        assert before.images.equal(after.images)
    if before.audio is not None and "sound" in redo:
        spans = [(start - 1 / fps, end + 2 / fps)]
        require_untouched_outside(spans, before.audio[0].T, after.audio[0].T, before.rate)
    elif before.audio is not None:
        assert before.audio.equal(after.audio)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"span": "the middle"}, "is no span"),
        ({"span": "beat 4"}, "no beat 4"),
        ({"span": "7-9s"}, "lasts 3.0 s"),
        ({"redo": "sound"}, "no sound to retake"),
        ({"images": ["blank", 0]}, "No steered sampler"),
    ],
)
def test_a_retake_that_cannot_be_made_is_refused_before_sampling(comfy_server, inputs, message):
    graph = demo() | {"blank": node("EmptyImage", width=8, height=8, batch_size=49, color=0)}
    del graph["before"]
    graph["retake"]["inputs"].update(inputs)
    graph["7"]["inputs"]["seed"], seen = 4711, len(comfy_server.log())
    with pytest.raises(JobFailed, match=message):
        comfy_server.run(graph)
    assert "steered" not in comfy_server.log()[seen:].replace("No steered", "")


def test_a_video_of_another_length_is_not_retaken(comfy_server):
    graph = demo(video=["video", 0]) | {
        "blank": node("EmptyImage", width=8, height=8, batch_size=97, color=0)
    }
    with pytest.raises(JobFailed, match="97 frames at 32 fps, and the graph makes 49 at 16"):
        comfy_server.run(graph | {"video": node("CreateVideo", images=["blank", 0], fps=32.0)})
