"""Shipped graphs on a real server, over POST /prompt."""

import itertools
import json
import os
import re
import runpy
import subprocess
import sys

import av
import numpy
import psutil
import pytest
import torch
from safetensors.torch import load_file
from support.comfy_graphs import differs, shrink
from support.comfy_server import JobFailed, inputs_of, workflow
from support.oversized import OVERSIZED

from tsg_bench.comfyui.checkout import PACK, REPO
from tsg_core import Spec
from tsg_core.testbed.pixels import label_frames

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]

STEERING_NODES = ("TSGTemporalSpec", "TSGTextEncode", "TSGGuider", "TSGModelPatch", "TSGDemoLoader")
_fresh = itertools.count(1)


def key_of(graph, class_type):
    return [key for key, node in graph.items() if node["class_type"] == class_type][-1]


def edit(graph, class_type, **inputs):
    for found in inputs_of(graph, class_type):
        found.update(inputs)
    return graph


def uncached(graph):
    """Changing the text of a comment makes ComfyUI sample again, with the models it has loaded."""
    inputs_of(graph, "TSGTemporalSpec")[0]["text"] += f"\n# run {next(_fresh)}"
    return graph


def frames_of(job):
    (video,) = [file for file in job.files if file.suffix == ".mp4"]
    with av.open(video) as container:
        return numpy.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def latent_of(server, graph):
    samples = inputs_of(graph, "VAEDecode")[0]["samples"]
    ends = ("VAEDecode", "CreateVideo", "SaveVideo", "TSGSteeringReport")
    graph = {key: node for key, node in uncached(graph).items() if node["class_type"] not in ends}
    graph["99"] = {"class_type": "SaveLatent", "inputs": {"samples": samples, "filename_prefix": "latent"}}
    (file,) = server.run(graph).files
    return load_file(file)["latent_tensor"].clone()


def small():
    return edit(shrink(workflow("wan21_1_3b")), "KSampler", steps=4, sampler_name="euler")


def bypassed(graph):
    return edit(graph, "KSampler", model=inputs_of(graph, "TSGModelPatch")[0]["model"])


def with_trouble(graph, kind):
    (patch,) = inputs_of(graph, "TSGModelPatch")
    graph["50"] = {"class_type": "Trouble", "inputs": {"model": patch["model"], "kind": kind}}
    patch["model"] = ["50", 0]
    return uncached(graph)


def cancel(server):
    """Queue a job, and interrupt it in the middle of a steered pass."""
    seen = len(server.log())
    job = server.queue(with_trouble(small(), "wait"))
    server.until(lambda: "Trouble has begun" in server.log()[seen:])
    server.post("/interrupt", {})
    with pytest.raises(JobFailed, match="cancelled"):
        server.wait(job)


def test_the_pack_loads_from_its_folder_with_tooltips_and_help(comfy_server):
    for node_id in STEERING_NODES:
        schema = comfy_server.get(f"/object_info/{node_id}")[node_id]
        assert schema["python_module"] == f"custom_nodes.{PACK}"
        inputs = schema["input"]["required"] | schema["input"].get("optional", {})
        assert all(options["tooltip"] for _, options in inputs.values()) and all(schema["output_tooltips"])
        page = (REPO / "web" / "dist" / "docs" / node_id / "en.md").read_text(encoding="utf-8")
        assert [name for name in inputs if f"`{name}`" not in page] == []


def test_inputs_keep_their_order_so_that_saved_graphs_still_load(comfy_server):
    settings = ["rho", "eta", "n_tsg"]
    advanced = ["mode", "tau", "clip_min", "clip_max", "layers", "heads", "preset"]
    released = {
        "TSGTemporalSpec": (["text", "length", "fps"], [], ["TSG_SPEC", "INT", "FLOAT"]),
        "TSGTextEncode": (["clip", "prompt", "spec"], [], ["CONDITIONING"]),
        "TSGGuider": (["model", "positive", "negative", "cfg", *settings], advanced, ["GUIDER"]),
        "TSGModelPatch": (["model", *settings], advanced, ["MODEL"]),
        "TSGDemoLoader": ([], [], ["MODEL", "CLIP", "VAE"]),
    }
    for node_id, (required, optional, outputs) in released.items():
        schema = comfy_server.get(f"/object_info/{node_id}")[node_id]
        assert schema["input_order"]["required"] == required
        assert schema["input_order"].get("optional", [])[: len(optional)] == optional
        assert schema["output"][: len(outputs)] == outputs


@pytest.mark.parametrize("text", [None, "blue then red then green"])
def test_the_demo_video_meets_its_spec(comfy_server, text):
    graph = workflow("demo")
    (timeline,) = inputs_of(graph, "TSGTemporalSpec")
    timeline["text"] = text or timeline["text"]
    grid = Spec.parse(timeline["text"]).on_grid(frames=49, seconds=3)
    job = comfy_server.run(uncached(graph))
    frames = frames_of(job)
    assert frames.shape == (49, 256, 256, 3)
    assert grid.holds(label_frames(frames))
    assert job.outputs[key_of(graph, "TSGSpecChecker")]["satisfied"] == [True]
    (line,) = [line for line in job.log.splitlines() if "steered 20 steps x 3 layers" in line]
    assert 'red = "red"' in line and "planned, strength 1" in line
    unsteered = comfy_server.run(edit(graph, "TSGModelPatch", rho=0.0))
    assert "TSG: off" in unsteered.log
    assert not grid.holds(label_frames(frames_of(unsteered)))


@pytest.mark.parametrize(
    ("name", "length", "steps"),
    [
        ("wan21_1_3b", 81, 30),
        ("v2/wan21_timed_sentences", 81, 10),
        ("wan22_5b", 121, 20),
        ("v2/wan22_a14b", 81, 6),
        ("v2/wan22_a14b_i2v", 81, 6),
        ("wan22_a14b_i2v_4step", 81, 4),
    ],
)
def test_wan_workflows_run_steered(comfy_server, name, length, steps):
    job = comfy_server.run(uncached(shrink(workflow(name))))
    assert frames_of(job).shape == (length, 32, 32, 3)
    assert f"steered {steps} steps x 3 layers" in job.log
    assert "no step was steered" not in job.log and "will not be steered" not in job.log


def test_workflows_are_derived_from_their_twins(comfy_server):
    if not comfy_server.get("/system_stats")["system"]["comfyui_version"].startswith("0.30."):
        pytest.skip("the workflows are laid out for the stock nodes of ComfyUI 0.30")
    derive = runpy.run_path(str(REPO / "workflows" / "tools" / "make_workflows.py"))["derive"]
    schemas = comfy_server.get("/object_info")
    twins = sorted(path.stem for path in (REPO / "workflows" / "api").glob("*.json"))
    assert twins == sorted(path.stem for path in (REPO / "workflows").glob("*.json"))
    for name in twins:
        shipped = json.loads((REPO / "workflows" / f"{name}.json").read_text(encoding="utf-8"))
        assert shipped == derive(name, schemas), f"run make_workflows.py {name}"


def test_rho_zero_is_stock_cfg_exactly(comfy_server):
    stock = latent_of(comfy_server, bypassed(small()))
    assert torch.equal(latent_of(comfy_server, edit(small(), "TSGModelPatch", rho=0.0)), stock)
    assert differs(latent_of(comfy_server, small()), stock)


def test_guider_and_model_patch_agree(comfy_server):
    graph = small()
    (sampler,), (patch,) = inputs_of(graph, "KSampler"), inputs_of(graph, "TSGModelPatch")
    nodes = {
        "guider": ("TSGGuider", patch | {key: sampler[key] for key in ("positive", "negative", "cfg")}),
        "noise": ("RandomNoise", {"noise_seed": sampler["seed"]}),
        "sampler": ("KSamplerSelect", {"sampler_name": "euler"}),
        "sigmas": (
            "BasicScheduler",
            {"model": patch["model"], "scheduler": "simple", "steps": 4, "denoise": 1},
        ),
    }
    graph |= {key: {"class_type": kind, "inputs": inputs} for key, (kind, inputs) in nodes.items()}
    inputs = {key: [key, 0] for key in nodes} | {"latent_image": sampler["latent_image"]}
    graph[key_of(graph, "KSampler")] = {"class_type": "SamplerCustomAdvanced", "inputs": inputs}
    assert torch.equal(latent_of(comfy_server, graph), latent_of(comfy_server, small()))


def test_runs_after_a_bypassed_failed_or_cancelled_one_are_unaffected(comfy_server):
    def both():
        return torch.stack([latent_of(comfy_server, bypassed(small())), latent_of(comfy_server, small())])

    before = both()
    assert torch.equal(both(), before)

    late_layers = edit(small(), "TSGModelPatch", layers="1-")
    with pytest.raises(JobFailed, match="trouble in a steered pass"):
        comfy_server.run(with_trouble(late_layers, "fail"))
    assert torch.equal(both(), before)

    cancel(comfy_server)
    assert torch.equal(both(), before)


def test_linked_inputs_are_what_runs(comfy_server):
    text = "cat throughout\ndog leaves at 1s"
    graph = edit(small(), "TSGTemporalSpec", text=["60", 0], length=["61", 0], prompt="a dog and a cat")
    graph["60"] = {"class_type": "PrimitiveStringMultiline", "inputs": {"value": text}}
    graph["61"] = {"class_type": "PrimitiveInt", "inputs": {"value": 33}}
    job = comfy_server.run(graph)
    assert len(frames_of(job)) == 33
    assert re.search(r'cat = "cat"[^;]*\(shown 0-2s\)', job.log)
    assert job.outputs[key_of(graph, "TSGTemporalSpec")]["tsg_spec"] == [
        {"text": text, "length": 33, "fps": 16, "prompt": "a dog and a cat", "duration": 0}
    ]


@pytest.mark.parametrize(
    ("text", "node", "message"),
    [
        ("dog throughout\nG[0, 2] cat", None, r"line 2, column 6.*2s"),
        ("G dog\nF !dog", "TSGTextEncode", "unsatisfiable: line 1.*line 2"),
        ("F[0.51, 0.52] dog", "TSGTextEncode", "line 1.*No frame.*nearest bounds"),
        ("cat appears at 9s", "TSGTextEncode", r"line 1.*5 ?s"),
        ("cart throughout", "TSGTextEncode", 'not in the prompt.*Did you mean "cat"'),
    ],
)
def test_a_bad_spec_stops_the_job_before_sampling(comfy_server, text, node, message):
    with pytest.raises(JobFailed, match=message) as failure:
        comfy_server.run(edit(small(), "TSGTemporalSpec", text=text))
    assert failure.value.node_type == node


def test_an_empty_spec_with_no_prompt_stops_the_job(comfy_server):
    with pytest.raises(JobFailed, match="line 1, column 1"):
        comfy_server.run(edit(small(), "TSGTemporalSpec", text="", prompt=""))


def test_conditioning_with_no_spec_stops_the_job(comfy_server):
    graph = small()
    plain = [key_of(graph, "CLIPTextEncode"), 0]
    with pytest.raises(JobFailed, match=r"has no spec.*TSG Text Encode"):
        comfy_server.run(edit(graph, "KSampler", positive=plain))


def test_a_spec_that_nothing_steers_by_is_reported(comfy_server):
    assert "will not be steered" not in comfy_server.run(small()).log
    for seed in (1, 2):  # TSG Text Encode is cached by now.
        assert "will not be steered" in comfy_server.run(edit(bypassed(small()), "KSampler", seed=seed)).log
    graph = edit(shrink(workflow("v2/wan22_a14b")), "KSamplerAdvanced", steps=4)
    edit(graph, "TSGModelPatch", mode="cfg+tsg")
    high, low = inputs_of(graph, "KSamplerAdvanced")
    high["end_at_step"] = low["start_at_step"] = 2
    high["model"] = inputs_of(graph, "TSGModelPatch")[0]["model"]
    log = comfy_server.run(uncached(graph)).log
    assert log.count("will not be steered") == 1 and "no step was steered" in log


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_spec_past_a_limit_is_refused(comfy_server, kind):
    text, message = OVERSIZED[kind]
    with pytest.raises(JobFailed, match=message):
        comfy_server.run(edit(small(), "TSGTemporalSpec", text=text))


@pytest.mark.parametrize(
    ("spec", "code", "message"),
    [
        ("red then green then blue", 0, ".mp4: satisfied"),
        ("red at 0s\ngreen at 0s", 1, ".mp4: not satisfied"),
        ("red then", 2, "line 1"),
        ("G red & F !red", 2, "unsatisfiable"),
    ],
)
def test_the_example_script_reads_back_the_verdict(comfy_server, spec, code, message):
    command = [sys.executable, REPO / "docs" / "examples" / "queue_spec.py", spec, "--url", comfy_server.url]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"no_proxy": "*"})
    assert result.returncode == code and message in result.stdout + result.stderr


def test_soak(comfy_server):
    """Mixed jobs leave no trace. TSG_SOAK_JOBS sets how many; from 100 on, memory must stay flat too.

    That needs COMFYUI_ARGS=--cache-classic: by default ComfyUI keeps every output while RAM is free.
    """
    jobs = int(os.environ.get("TSG_SOAK_JOBS", 8))

    def fails(graph):
        with pytest.raises(JobFailed):
            comfy_server.run(graph)

    def video(name, seed, **settings):
        graph = workflow(name) if name == "demo" else shrink(workflow(name))
        edit(edit(graph, "KSampler", seed=seed, steps=4), "KSamplerAdvanced", noise_seed=seed)
        return frames_of(comfy_server.run(uncached(edit(graph, "TSGModelPatch", **settings))))

    kinds = [
        lambda seed: video("demo", seed),
        lambda seed: fails(edit(small(), "TSGTemporalSpec", text=f"G[0, {seed + 2}] dog")),
        lambda seed: video("wan21_1_3b", seed, mode="direct"),
        lambda seed: cancel(comfy_server),
        lambda seed: video("wan22_a14b_i2v_4step", seed, layers="1-"),
        lambda seed: fails(uncached(edit(small(), "TSGTemporalSpec", text="G dog & F !dog"))),
        lambda seed: video("wan22_5b", seed),
        lambda seed: fails(with_trouble(small(), "fail")),
    ]
    before, memory = video("demo", 0), []
    for number in range(jobs):
        kinds[number % len(kinds)](number)
        memory.append(psutil.Process(comfy_server.process.pid).memory_info().rss / 2**20)
    assert numpy.array_equal(video("demo", 0), before)
    quarters = [round(float(numpy.median(part))) for part in numpy.array_split(memory, 4)]
    print(f"Median resident MiB in each quarter of {jobs} jobs: {quarters}")
    assert jobs < 100 or quarters[3] < quarters[1] * 1.05
