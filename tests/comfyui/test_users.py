"""Under --multi-user, each user is served the results of their own jobs and no others."""

import asyncio
import contextlib
import dataclasses
import json
import uuid

import aiohttp
import pytest
from PIL import Image
from support.comfy_server import JobFailed, start_server
from support.result_graphs import checked, in_any_job, retried

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]

NOTHING = {"running": None, "finished": None, "earlier": []}


@pytest.fixture(scope="module")
def script(comfy_checkout, tmp_path_factory):
    """A client that names no user."""
    with start_server(comfy_checkout, tmp_path_factory.mktemp("users"), ["--multi-user"]) as server:
        yield server


@pytest.fixture(scope="module")
def ann(script):
    return dataclasses.replace(script, user=script.post("/users", {"username": "ann"}))


@pytest.fixture(scope="module")
def bob(script):
    return dataclasses.replace(script, user=script.post("/users", {"username": "bob"}))


class Workflow:
    """One saved workflow, which has the same id for all who open it."""

    def __init__(self):
        self.id = str(uuid.uuid4())

    def queue(self, client, graph, **extra):
        extra["extra_pnginfo"] = {"workflow": {"id": self.id}}
        return client.post("/api/prompt", {"prompt": graph, "extra_data": extra})["prompt_id"]

    def run(self, client, graph, **extra):
        with contextlib.suppress(JobFailed):
            client.wait(self.queue(client, graph, **extra))
        return self.results(client)["finished"]

    def results(self, client):
        return client.get(f"/api/tsg/results?workflow={self.id}")


@pytest.fixture
def shared():
    return Workflow()


def clips(job):
    return [clip for notice in job["notices"] for clip in notice.get("clips", ())]


def test_each_client_gets_its_own_last_job(shared, ann, bob, script):
    first = shared.run(ann, checked(seed=1))
    stranger = dataclasses.replace(script, user="nobody")
    assert [shared.results(client) for client in (bob, script, stranger)] == [NOTHING] * 3
    jobs = [first, shared.run(bob, checked(seed=2)), shared.run(script, checked(seed=3))]
    assert [job["graph"]["7"]["inputs"]["seed"] for job in jobs if clips(job)] == [1, 2, 3]
    assert [shared.results(client)["finished"] for client in (ann, bob, script)] == jobs


def test_a_running_job_is_its_users_alone(shared, ann, bob):
    graph = checked(seed=4)
    graph["20"] = {"class_type": "GatedText", "inputs": {"text": graph["2"]["inputs"]["text"]}}
    graph["2"]["inputs"]["text"] = ["20", 0]
    job = shared.queue(ann, graph)
    try:
        assert ann.until(lambda: shared.results(ann)["running"])["id"] == job
        assert shared.results(bob) == NOTHING
    finally:
        (ann.base / "input" / "gate").touch()
        ann.wait(job)


def test_a_job_copied_from_the_history_belongs_to_whoever_queues_it(shared, ann, bob, script):
    first = shared.run(ann, checked(seed=1))
    extra = bob.get(f"/history/{first['id']}")[first["id"]]["prompt"][3]
    for client in (bob, script):
        assert shared.run(client, checked(seed=2), **extra)["id"] != first["id"]
    assert shared.results(ann)["finished"] == first


@pytest.mark.parametrize("graph", [checked(seed=5), retried(budget=2)], ids=["checker", "retry"])
def test_a_job_that_comfyui_answers_from_its_cache_has_its_verdict(shared, ann, bob, graph):
    first = clips(shared.run(ann, graph))
    assert first and clips(shared.run(bob, graph)) == first


def run_on_picture(shared, client, colour, **loader):
    """Checks one graph on a file that has just been overwritten."""
    Image.new("RGB", (32, 32), colour).save(client.base / "input" / "take.png")
    graph = {key: node for key, node in checked().items() if key in ("2", "12", "13")}
    graph["2"]["inputs"]["text"] = "red throughout"
    graph["20"] = {"class_type": "LoadImage", "inputs": {"image": "take.png"}, **loader}
    graph["21"] = {"class_type": "RepeatImageBatch", "inputs": {"image": ["20", 0], "amount": 81}}
    graph["13"]["inputs"]["images"] = ["21", 0]
    return clips(shared.run(client, graph))


def clear_cache(client):
    client.post("/free", {"free_memory": True})
    # ComfyUI acts on that between jobs, at the latest after this one.
    client.run({"1": {"class_type": "PreviewAny", "inputs": {"source": "nothing"}}})


def test_equal_graphs_on_different_files_keep_their_own_frames(shared, ann, bob):
    red, blue = run_on_picture(shared, ann, "red"), run_on_picture(shared, bob, "blue")
    assert in_any_job(red[0]["pictures"]) != in_any_job(blue[0]["pictures"])
    assert clips(shared.results(ann)["finished"]) == red
    assert in_any_job(run_on_picture(shared, bob, "red")) == in_any_job(red)


def test_a_cached_job_is_not_shown_what_another_user_runs_later(shared, ann, bob):
    blind = {"is_changed": ["never"]}  # as a loader that does not tell ComfyUI when its file changes
    red = run_on_picture(shared, ann, "red", **blind)
    assert run_on_picture(shared, bob, "red", **blind) == red
    clear_cache(ann)
    (blue,) = run_on_picture(shared, ann, "blue", **blind)
    assert [blue] != red and blue not in clips(shared.results(bob)["finished"])


def test_a_job_that_never_reached_the_checker_has_no_verdict(shared, ann, bob):
    graph = checked(seed=6)
    assert clips(shared.run(ann, graph))
    clear_cache(bob)
    graph["20"] = {"class_type": "PreviewAny", "inputs": {"source": ["2", 1]}}
    extra = {"extra_pnginfo": {"workflow": {"id": shared.id}}}
    body = {"prompt": graph, "extra_data": extra, "partial_execution_targets": ["20"]}
    bob.wait(bob.post("/prompt", body)["prompt_id"])
    assert shared.results(bob)["finished"]["notices"] == []


def test_the_names_of_frames_cannot_be_read_from_the_history(shared, ann, bob):
    (clip,) = clips(shared.run(ann, checked(seed=7)))
    name = clip["pictures"][0]
    assert (ann.base / "user" / "__tsg" / "results" / name).is_file()
    assert name.partition("/")[0] not in json.dumps([bob.get("/history"), bob.get("/internal/files/temp")])


def test_the_log_that_all_can_read_has_only_the_messages_of_scripts(shared, ann, script):
    unsteered = checked(seed=8)
    unsteered["7"]["inputs"]["model"] = ["1", 0]
    start = len(ann.log())
    for graph in (checked(seed=8), unsteered, retried(budget=3)):
        assert shared.run(ann, graph)["notices"]
    assert "TSG: " not in ann.log()[start:]
    assert "TSG: " in script.run(checked(seed=9)).log


def test_the_websocket_says_only_that_there_is_news(shared, ann):
    async def overhear():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{ann.url}/ws") as socket:
            await socket.receive()  # ComfyUI's greeting, after which the socket gets every broadcast
            job = shared.queue(ann, checked(seed=10))
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT and message.json()["type"] == "tsg.results":
                    ann.wait(job)
                    return message.json()["data"]

    assert asyncio.run(asyncio.wait_for(overhear(), 600)) == {}
