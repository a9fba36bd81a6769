"""What the server keeps for the result panels."""

import contextlib
import copy
import uuid
from urllib.request import urlopen

import pytest
from support.comfy_server import JobFailed
from support.result_graphs import checked, in_any_job, retried

pytestmark = pytest.mark.comfyui


@pytest.fixture
def results(comfy_server):
    """Runs a graph as a browser's workflow would, and returns the notices of the job."""
    workflow = str(uuid.uuid4())

    def run(graph):
        body = {"prompt": graph, "extra_data": {"extra_pnginfo": {"workflow": {"id": workflow}}}}
        with contextlib.suppress(JobFailed):
            comfy_server.wait(comfy_server.post("/prompt", body)["prompt_id"])
        return comfy_server.get(f"/tsg/results?workflow={workflow}")["finished"]["notices"]

    return run


def on(notices, node, kind):
    return [notice for notice in notices if (notice["node"], notice["kind"]) == (node, kind)]


def test_a_cached_run_says_what_the_first_did(results):
    first = results(checked(seed=101))
    assert "steered" in on(first, "6", "info")[0]["text"].lower()
    off = checked(seed=101)
    off["6"]["inputs"]["rho"] = 0.0
    assert on(results(off), "6", "info") != on(first, "6", "info")
    again, cached = results(checked(seed=101)), results(checked(seed=101))
    assert again == cached
    assert in_any_job([n for n in cached if n["kind"] != "take"]) == in_any_job(
        [n for n in first if n["kind"] != "take"]
    )


def test_each_of_two_equal_patches_gets_its_own_samplers_result(results):
    graph = checked(seed=102)
    results(graph)
    for key, twin in {"6": "26", "7": "27"}.items():
        graph[twin] = copy.deepcopy(graph[key])
    graph["27"]["inputs"].update(model=["26", 0], steps=10)
    graph["28"] = {"class_type": "TSGSteeringReport", "inputs": {"latent": ["27", 0]}}
    notices = results(graph)
    (first,), (second,) = on(notices, "6", "info"), on(notices, "26", "info")
    assert (first["source"], second["source"]) == ("7", "27") and first["text"] != second["text"]


def test_a_warning_lasts_as_long_as_its_cause(results):
    bypassed = checked(seed=103)
    bypassed["7"]["inputs"]["model"] = ["1", 0]
    for graph in (checked(seed=103), bypassed, bypassed, checked(seed=103)):
        warnings = [notice["text"] for notice in on(results(graph), "3", "warning")]
        assert ["will not be steered" in text for text in warnings] == [True] * (graph is bypassed)


def test_a_refusal_is_kept_until_the_next_run(results):
    refused = checked(seed=104)
    refused["5"]["inputs"]["length"] = 33
    assert "Set length to 33" in on(results(refused), "7", "error")[0]["text"]
    assert not on(results(checked(seed=104)), "7", "error")


def test_a_check_has_its_windows_and_its_frames(results, comfy_server):
    ((clip,),) = (notice["clips"] for notice in on(results(checked(seed=105)), "13", "clips"))
    assert {window["concept"] for window in clip["windows"]} == {"red", "green", "blue"}
    assert max(window["last"] for window in clip["windows"]) == len(clip["times"]) - 1
    assert len(clip["pictures"]) == len(clip["times"])
    with urlopen(f"{comfy_server.url}/tsg/results/media?name={clip['pictures'][-1]}") as picture:
        assert picture.headers["Content-Type"] == "image/jpeg"


def test_the_attempts_of_a_retry_are_one_notice(results):
    (notice,) = on(results(retried(budget=3)), "13", "clips")
    assert [clip["seed"] for clip in notice["clips"]] == ["7", "1000010", "2000013"]
    assert notice["kept"] in range(3)


def test_other_workflows_and_odd_api_jobs_have_no_results(comfy_server):
    body = {"prompt": checked(seed=101), "extra_data": {"extra_pnginfo": {"workflow": "not a workflow"}}}
    comfy_server.wait(comfy_server.post("/prompt", body)["prompt_id"])
    assert comfy_server.get("/tsg/results?workflow=unknown") == {
        "running": None,
        "finished": None,
        "earlier": [],
    }
