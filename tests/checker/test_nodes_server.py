"""The checking nodes through a real server's API."""

import json

import pytest
from support.comfy_graphs import shrink
from support.comfy_server import JobFailed, inputs_of, node, workflow
from support.vlms import save_tiny_vlm

from tsg_core.checker.retry import SEED_STEP
from tsg_core.media.read import read_clip

pytestmark = pytest.mark.comfyui

CHECKING = {"spec": ["2", 0], "labeller": ["rule", 0], "frames": 21, "unclear": "absent"}
# The prompt never asks for a yellow box, and the checker alone is given this spec.
HOPELESS = "yellow throughout"


def demo(last, seed=0, spec=None, **inputs):
    """The demo graph up to its decoded frames, and then `last`."""
    graph = {key: value for key, value in workflow("demo").items() if int(key) <= 8}
    graph["7"]["inputs"].update(seed=["seed", 0])
    graph["seed"] = node("PrimitiveInt", value=seed)
    graph["rule"] = node("TSGPixelLabeller")
    graph["last"] = node(last, images=["8", 0], **CHECKING | inputs)
    if spec:
        graph["other"] = node("TSGTemporalSpec", text=spec, length=49, fps=16.0)
        graph["last"]["inputs"]["spec"] = ["other", 0]
    return graph


def run(server, graph, *slots):
    """The job, and the last node's outputs in those slots."""
    shown = {f"slot {slot}": node("PreviewAny", source=["last", slot]) for slot in slots}
    job = server.run(graph | shown)
    return job, *(json.loads(job.outputs[key]["text"][0]) for key in shown)


def test_the_verdict_and_report_reach_history(comfy_server):
    graph = demo("TSGSpecChecker", spec=HOPELESS)
    job, report = run(comfy_server, graph, 2)
    shown = job.outputs["last"]
    assert shown["satisfied"] == [False]
    assert shown["tsg_report"] == [report]
    assert report["labels"] == {"yellow": ["absent"] * 21}
    assert "yellow was to be present throughout and is first missing at 0" in shown["text"][0]
    assert any(file.suffix == ".png" and file.stat().st_size for file in job.files)


def test_retry_spends_its_budget_and_returns_the_seed_of_the_clip_it_keeps(comfy_server):
    graph = demo("TSGRetry", seed=40, spec=f"{HOPELESS}\nred then green then blue", budget=3)
    graph["last"]["inputs"]["seed"] = ["seed", 0]
    graph["again"] = node("TSGSpecChecker", images=["last", 0], **CHECKING | {"spec": ["other", 0]})
    job, seed, reports = run(comfy_server, graph, 1, 4)
    attempts = reports["attempts"]
    kept = attempts[reports["best"]]
    assert [attempt["seed"] for attempt in attempts] == [40, 40 + SEED_STEP, 40 + 2 * SEED_STEP]
    assert not reports["satisfied"]
    assert kept["seed"] == seed
    assert kept["report"]["score"] == max(attempt["report"]["score"] for attempt in attempts)
    assert job.outputs["again"]["tsg_report"] == [kept["report"]]
    assert [shown["tsg_attempts"] for shown in job.outputs.values() if "tsg_attempts" in shown] == [[reports]]
    assert f"Attempt 2 of 3, seed {40 + SEED_STEP}" in job.log
    direct = comfy_server.run(
        demo("TSGSpecChecker", seed=40 + 2 * SEED_STEP, spec=f"{HOPELESS}\nred then green then blue")
    )
    assert direct.outputs["last"]["tsg_report"] == [attempts[2]["report"]]


def test_retry_stops_at_the_first_success(comfy_server):
    graph = demo("TSGRetry", budget=8)
    graph["last"]["inputs"]["seed"] = ["seed", 0]
    _, reports = run(comfy_server, graph, 4)
    verdicts = [attempt["report"]["satisfied"] for attempt in reports["attempts"]]
    assert verdicts == [False] * (len(verdicts) - 1) + [True]


def test_retry_refuses_a_seed_that_does_not_reach_the_sampler(comfy_server):
    graph = demo("TSGRetry", budget=2)
    graph["last"]["inputs"]["seed"] = 5
    with pytest.raises(JobFailed, match="do not depend on this node's seed"):
        comfy_server.run(graph)


def test_retry_can_be_cancelled(comfy_server):
    graph = demo("TSGRetry", seed=700, spec=HOPELESS, budget=64)
    graph["last"]["inputs"]["seed"] = ["seed", 0]
    job = comfy_server.queue(graph)
    comfy_server.until(lambda: f"seed {700 + SEED_STEP}" in comfy_server.log())
    comfy_server.post("/interrupt", {})
    with pytest.raises(JobFailed, match="cancelled"):
        comfy_server.wait(job)
    assert f"seed {700 + 62 * SEED_STEP}" not in comfy_server.log()


def test_pick_best_ranks_a_batch_that_the_checker_refuses(comfy_server):
    graph = demo("TSGPickBest")
    graph["5"]["inputs"]["batch_size"] = 3
    graph["6"]["inputs"]["rho"] = 0.0
    graph["again"] = node("TSGSpecChecker", images=["last", 0], **CHECKING)
    job, index, reports = run(comfy_server, graph, 1, 4)
    scores = [attempt["report"]["score"] for attempt in reports["attempts"]]
    assert len(scores) == 3
    assert index == scores.index(max(scores))
    assert job.outputs["again"]["tsg_report"] == [reports["attempts"][index]["report"]]
    graph["again"]["inputs"]["images"] = ["8", 0]
    with pytest.raises(JobFailed, match="a batch of 3 clips"):
        comfy_server.run(graph)


def test_an_edited_label_file_is_read_again(comfy_server):
    graph = demo("TSGSpecChecker", spec="cat throughout", frames=3)
    graph["rule"] = node("TSGFileLabeller", file="labels.txt", text="")
    for labels, satisfied in (("cat: 1 0 1", False), ("cat: yes yes yes", True)):
        (comfy_server.base / "input" / "labels.txt").write_text(labels, encoding="utf-8")
        assert comfy_server.run(graph).outputs["last"]["satisfied"] == [satisfied]


@pytest.mark.parametrize("name", ["v2/wan21_retry", "v2/wan21_pick_best"])
def test_the_shipped_workflows_run(comfy_server, name):
    save_tiny_vlm(comfy_server.base / "models" / "vlm" / name)
    graph = shrink(workflow(name))
    inputs_of(graph, "TSGLoadVLM")[0]["model"] = name
    inputs_of(graph, "KSampler")[0]["steps"] = 2
    graph["15"]["inputs"].update(frames=6, **{"budget": 2} if name == "v2/wan21_retry" else {})
    job = comfy_server.run(graph)
    reports = json.loads(job.outputs["16"]["text"][0])
    assert len(reports["attempts"]) == 2
    assert name in reports["attempts"][0]["report"]["labeller"]
    assert [read_clip(file).length for file in job.files if file.suffix == ".mp4"] == [81]
