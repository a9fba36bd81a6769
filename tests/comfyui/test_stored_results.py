"""Verdicts outlast a restart, a partial run and a refused one. They are bounded, and go with the history."""

import contextlib
import json
import shutil
import urllib.error
import uuid
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
from support.comfy_server import JobFailed, start_server
from support.result_graphs import checked, retried

pytestmark = pytest.mark.comfyui

FROZEN = Path(__file__).parents[1] / "fixtures" / "v3" / "record.json"


def run(server, workflow, graph, nodes=(), **more):
    canvas = {"id": workflow, "nodes": list(nodes)}
    job = server.post(
        "/prompt", {"prompt": graph, "extra_data": {"extra_pnginfo": {"workflow": canvas}}, **more}
    )
    with contextlib.suppress(JobFailed):
        server.wait(job["prompt_id"])
    return job["prompt_id"]


def notices(server, workflow, kind):
    reply = server.get(f"/tsg/results?workflow={workflow}")
    jobs = filter(None, (reply["finished"], *reply["earlier"]))
    return [notice for job in jobs for notice in job["notices"] if notice["kind"] == kind]


def is_served(server, name):
    try:
        urlopen(f"{server.url}/tsg/results/media?name={name}").close()
    except urllib.error.HTTPError:
        return False
    return True


@pytest.mark.slow
def test_a_verdict_and_its_kept_seed_outlast_a_restart_until_the_history_is_cleared(comfy_checkout, tmp_path):
    with start_server(comfy_checkout, tmp_path) as server:
        run(server, "mine", retried(budget=2))
        before = [notices(server, "mine", kind) for kind in ("clips", "take")]
    shutil.rmtree(tmp_path / "custom_nodes")
    with start_server(comfy_checkout, tmp_path) as server:
        (attempts,), (take,) = after = [notices(server, "mine", kind) for kind in ("clips", "take")]
        assert after == before and attempts["clips"][attempts["kept"]]["seed"] in ("7", "1000010")
        assert is_served(server, take["video"])
        server.post("/history", {"clear": True})
        assert not notices(server, "mine", "take") and not is_served(server, take["video"])
        assert not list(tmp_path.glob("user/__tsg/results/*"))


def test_a_verdict_outlasts_a_partial_and_a_refused_run_and_goes_with_its_job(comfy_server):
    workflow = str(uuid.uuid4())
    first = run(comfy_server, workflow, checked(seed=201))
    (take,) = notices(comfy_server, workflow, "take")
    assert take["node"] == "2" and is_served(comfy_server, take["strip"])
    partial = checked(seed=202) | {"20": {"class_type": "PreviewAny", "inputs": {"source": ["2", 1]}}}
    run(comfy_server, workflow, partial, partial_execution_targets=["20"])
    refused = checked(seed=203)
    refused["5"]["inputs"]["length"] = 33
    run(comfy_server, workflow, refused)
    assert notices(comfy_server, workflow, "take") == [take] and notices(comfy_server, workflow, "error")
    comfy_server.post("/history", {"delete": [first]})
    assert not notices(comfy_server, workflow, "take") and not is_served(comfy_server, take["strip"])


def test_only_a_result_s_own_pictures_are_served(comfy_server):
    run(comfy_server, workflow := str(uuid.uuid4()), checked(seed=204))
    folder = notices(comfy_server, workflow, "take")[0]["video"].partition("/")[0]
    assert not any(
        is_served(comfy_server, name) for name in (f"{folder}/record.json", f"{folder}/../x.jpg", "")
    )


def test_a_bypassed_patch_is_named_as_such(comfy_server):
    graph, workflow = checked(seed=205), str(uuid.uuid4())
    graph["7"]["inputs"]["model"] = graph.pop("6")["inputs"]["model"]
    run(comfy_server, workflow, graph, [{"type": "TSGModelPatch", "mode": 4}])
    assert "TSG Model Patch is bypassed" in notices(comfy_server, workflow, "warning")[0]["text"]


def test_the_store_keeps_only_its_latest_jobs_and_bytes(comfy, tmp_path, monkeypatch):
    module = comfy.module("nodes.host.results.records")
    monkeypatch.setattr(module, "MOST_JOBS", 3)
    monkeypatch.setattr(module, "MOST_BYTES", 100)
    records = module.Records(tmp_path)
    for number, size in enumerate([1, 1, 1, 1, 60, 60]):
        job = SimpleNamespace(id=str(number), user=None, workflow="w", as_wired={})
        (records.folder_of(job) / "0.jpg").write_bytes(bytes(size))
        records.trim()
        assert (
            len(list(tmp_path.iterdir())) == len(records.of_workflow("w", None)) == [1, 2, 3, 3, 3, 1][number]
        )


def test_the_first_version_of_a_stored_result_opens_whole(comfy, tmp_path):
    stored = json.loads(FROZEN.read_text(encoding="utf-8"))
    (tmp_path / stored["name"]).mkdir()
    shutil.copy(FROZEN, tmp_path / stored["name"])
    (record,) = (
        comfy.module("nodes.host.results.records").Records(tmp_path).of_workflow(stored["workflows"][0], None)
    )
    assert {"version": 1, **vars(record)} == stored and record.notices


def test_a_job_keeps_its_take_when_no_result_can_be_stored(comfy_server):
    store = comfy_server.base / "user" / "__tsg" / "results"
    store.mkdir(parents=True, exist_ok=True)
    aside = store.rename(store.with_name("aside"))
    store.touch()  # No folder can be made in a file, as none can on a full disk.
    try:
        job = comfy_server.wait(run(comfy_server, str(uuid.uuid4()), checked(seed=206)))
    finally:
        store.unlink()
        aside.rename(store)
    assert "satisfied" in job.outputs["13"]
