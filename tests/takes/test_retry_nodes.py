"""TSG Retry and TSG Pick Best on a real server, with the demo's tiny model."""

import json

import av
import pytest
from support.comfy_server import JobFailed, node, workflow

from tsg_core.checker.retry import next_seed
from tsg_core.media.read import read_clip
from tsg_core.testbed.cases import CASES

pytestmark = pytest.mark.comfyui

HOPELESS = "cyan throughout"  # the prompt never asks for a cyan box
# With this prompt and spec in cfg+tsg, FAILS fails both early and at the end, and the next seed passes both.
PROMPT, SPEC, FAILS = "a yellow box", CASES["exr"].spec, 0
PASSES = next_seed(FAILS)


def graph_with(last="TSGRetry", first=FAILS, checked=SPEC, mode="cfg+tsg", **inputs):
    graph = {key: value for key, value in workflow("demo").items() if int(key) <= 8}
    graph["2"]["inputs"]["text"], graph["3"]["inputs"]["prompt"] = SPEC, PROMPT
    graph["logged"] = node("LoggedPasses", model=["1", 0])
    graph["6"]["inputs"].update(model=["logged", 0], mode=mode)
    graph["7"]["inputs"].update(seed=["seed", 0], steps=10, sampler_name="uni_pc")
    graph["seed"], graph["rule"] = node("PrimitiveInt", value=first), node("TSGPixelLabeller")
    graph["checked"] = node("TSGTemporalSpec", text=checked, length=49, fps=16.0)
    own = {"seed": ["seed", 0], "budget": 3} if last == "TSGRetry" else {}
    checking = {"spec": ["checked", 0], "labeller": ["rule", 0], "frames": 0, "unclear": "absent"}
    graph["last"] = node(last, **{"images": ["8", 0], **checking, **own, **inputs})
    return graph


def saving(graph):
    save = node("SaveVideo", video=["video", 0], filename_prefix="retry", format="auto", codec="auto")
    return graph | {"video": node("CreateVideo", images=["last", 0], fps=16.0), "save": save}


def outputs(server, graph, *slots):
    """The job, and the last node's outputs in those slots, each as a list."""
    shown = {f"slot {slot}": node("PreviewAny", source=["last", slot]) for slot in slots}
    job = server.run(graph | shown)
    return job, *(
        [
            json.loads(text.replace("True", "true").replace("False", "false"))
            for text in job.outputs[key]["text"]
        ]
        for key in shown
    )


def result(job):
    return job.outputs["last"]["tsg_result"][0]


def tried(data):
    return [(attempt["seed"], attempt["dropped"]) for attempt in data["attempts"]]


def embedded(file):
    with av.open(str(file)) as video:
        return {
            key: json.loads(value) for key, value in video.metadata.items() if key in ("prompt", "workflow")
        }


def test_the_early_check_drops_a_seed_and_carries_the_next_on_to_the_same_clip(comfy_server):
    plain = result(comfy_server.run(graph_with()))
    assert tried(plain) == [(FAILS, False), (PASSES, False)] and plain["satisfied"]
    graph = graph_with(early_check=0.3)
    graph["rule"] = node("ColourVLM", identity="early")
    job = comfy_server.run(graph)
    assert tried(result(job)) == [(FAILS, True), (PASSES, False)]
    assert job.log.count("A step") == 4 + 10  # uni_pc's steps are elevenths, so the fourth crosses 30%
    kept = result(job)["attempts"][1]
    assert kept["complete"] and kept["report"]["colours"] == plain["attempts"][1]["report"]["colours"]


@pytest.mark.parametrize("mode", ["cfg+tsg", "planned"])
def test_the_early_check_finishes_the_last_seed_and_spans_two_experts_and_guiders(comfy_server, mode):
    graph = graph_with(checked=HOPELESS, mode=mode, early_check=0.5, budget=2)
    graph["guider"] = node("CFGGuider", model=["6", 0], positive=["3", 0], negative=["4", 0], cfg=5.0)
    graph["sigmas"] = node("BasicScheduler", model=["1", 0], scheduler="simple", steps=6, denoise=1.0)
    graph["split"] = node("SplitSigmas", sigmas=["sigmas", 0], step=2)
    graph["euler"] = node("KSamplerSelect", sampler_name="euler")
    graph["noise"], graph["none"] = node("RandomNoise", noise_seed=["seed", 0]), node("DisableNoise")
    for key, noise, slot, latent in (("high", "noise", 0, "5"), ("7", "none", 1, "high")):
        links = {"noise": [noise, 0], "sigmas": ["split", slot], "latent_image": [latent, 0]}
        graph[key] = node("SamplerCustomAdvanced", guider=["guider", 0], sampler=["euler", 0], **links)
    job = comfy_server.run(graph)
    assert tried(result(job)) == [(FAILS, True), (PASSES, False)] and result(job)["seed"] == PASSES
    assert job.log.count("A step") == 3 + 6 and not result(job)["satisfied"]


def test_the_early_check_refuses_images_that_it_could_not_make_itself(comfy_server):
    graph = graph_with(early_check=0.3, images=["flipped", 0])
    graph["flipped"] = node("ImageInvert", image=["8", 0])
    with pytest.raises(JobFailed, match="straight from VAE Decode"):
        comfy_server.run(graph)


def test_a_model_is_asked_only_what_rejects_a_seed(comfy_server):
    graph = graph_with()
    graph["rule"] = node("ColourVLM", identity="brief")
    job = comfy_server.run(graph)
    rejected, kept = result(job)["attempts"]
    assert not rejected["complete"] and "yellow is seen at" in rejected["report"]["lines"][0]["words"]
    assert kept["complete"] and "unclear" not in kept["report"]["labels"]["yellow"]
    assert job.log.partition("Attempt 1 of 3")[0].count("A question") <= 4


@pytest.mark.parametrize("listed", ["seeds", "specs"])
def test_each_item_of_a_list_gets_its_own_search(comfy_server, listed):
    graph = graph_with(budget=2)
    if listed == "seeds":
        graph["seed"], expected = node("ListOf", items=json.dumps([PASSES, FAILS])), [True, True]
    else:
        graph["list"], expected = node("ListOf", items=json.dumps([HOPELESS, SPEC])), [False, True]
        graph["checked"]["inputs"]["text"] = ["list", 1]
    job, seeds, satisfied, scores, reports = outputs(comfy_server, graph, 1, 2, 3, 4)
    assert satisfied == expected == [score > 0.5 for score in scores] == [r["satisfied"] for r in reports]
    assert seeds[1] == PASSES and seeds == [found["seed"] for found in job.outputs["last"]["tsg_result"]]
    assert tried(reports[1]) == [(FAILS, False), (PASSES, False)]


@pytest.mark.parametrize("seed", [["seed", 0], ["first", 1]])
def test_one_retry_after_another_goes_on_from_the_seed_that_the_first_kept(comfy_server, seed):
    graph = graph_with(budget=2)
    graph["first"] = graph["last"]
    inputs = {"images": ["first", 0], "seed": seed, "spec": ["strict", 0]}
    graph["last"] = node("TSGRetry", **graph["first"]["inputs"] | inputs)
    # The comment keeps the two cases from sharing a cached result.
    graph["strict"] = node("TSGTemporalSpec", text=f"{HOPELESS} # {seed}", length=49, fps=16.0)
    seeds = [seed for seed, _ in tried(result(comfy_server.run(graph)))]
    assert len(seeds) == 2 and PASSES == seeds[0] < seeds[1]


def test_a_second_stage_is_retried_without_the_first(comfy_server):
    graph = graph_with()
    graph["first"] = graph["last"]
    graph["encoded"] = node("VAEEncode", pixels=["first", 0], vae=["1", 2])
    refine = {"model": ["logged", 0], "latent_image": ["encoded", 0], "steps": 1, "denoise": 0.2}
    graph["again"] = node("KSampler", **graph["7"]["inputs"] | refine | {"sampler_name": "euler"})
    graph["refined"] = node("VAEDecode", samples=["again", 0], vae=["1", 2])
    graph["strict"] = node("TSGTemporalSpec", text=HOPELESS, length=49, fps=16.0)
    inputs = {"images": ["refined", 0], "spec": ["strict", 0]}
    graph["last"] = node("TSGRetry", **graph["first"]["inputs"] | inputs)
    job = comfy_server.run(saving(graph))
    assert len(result(job)["attempts"]) == 3 and job.log.count("Attempt 1 of 3") <= 2
    # One Int cannot hold the seeds of both stages, so it keeps the one that leads to both.
    prompt = embedded(next(file for file in job.files if file.suffix == ".mp4"))["prompt"]
    assert prompt["seed"]["inputs"] == {"value": FAILS}
    assert prompt["last"]["_meta"]["tsg_kept"] == [{"seed": result(job)["seed"], "index": 0}]


def test_the_video_and_the_steering_report_are_those_of_the_winning_seed(comfy_server):
    graph = saving(graph_with(budget=5)) | {"report": node("TSGSteeringReport", latent=["7", 0])}
    canvas = {"nodes": [{"id": "seed", "type": "PrimitiveInt", "widgets_values": [FAILS, "randomize"]}]}
    canvas["nodes"][0]["widgets_values_named"] = {"value": FAILS, "control_after_generate": "increment"}
    reply = comfy_server.post(
        "/prompt", {"prompt": graph, "extra_data": {"extra_pnginfo": {"workflow": canvas}}}
    )
    job = comfy_server.wait(reply["prompt_id"])
    (file,) = [file for file in job.files if file.suffix == ".mp4"]
    saved = embedded(file)
    assert saved["prompt"]["seed"]["inputs"] == {"value": PASSES}
    assert saved["workflow"]["nodes"][0]["widgets_values"] == [PASSES, "fixed"]
    assert list(saved["workflow"]["nodes"][0]["widgets_values_named"].values()) == [PASSES, "fixed"]
    assert file.parent.name == "output"
    assert not list(comfy_server.base.glob(f"output/video/tsg_best_so_far_seed{FAILS}_*"))
    graph["save"]["inputs"]["filename_prefix"] = "renamed"
    cached = comfy_server.run(graph)
    assert "Attempt" not in cached.log
    assert "last" not in cached.outputs or result(cached) == result(job)  # 0.19's history omits cached nodes
    (file,) = [file for file in cached.files if file.suffix == ".mp4"]
    assert embedded(file)["prompt"]["seed"]["inputs"] == {"value": PASSES}
    assert tried(result(comfy_server.run(saved["prompt"]))) == [(PASSES, False)]
    direct = {key: value for key, value in graph.items() if key not in ("last", "video", "save")}
    direct["seed"] = node("PrimitiveInt", value=PASSES)
    assert comfy_server.run(direct).outputs["report"] == job.outputs["report"]


def test_cancel_keeps_the_best_clip_so_far(comfy_server):
    queued = comfy_server.queue(graph_with(first=900, checked=HOPELESS, budget=64))
    comfy_server.until(lambda: f"seed {next_seed(next_seed(900))}" in comfy_server.log())
    comfy_server.post("/interrupt", {})
    with pytest.raises(JobFailed, match="cancelled"):
        comfy_server.wait(queued)
    data = comfy_server.get(f"/history/{queued}")[queued]["outputs"]["last"]["tsg_result"][0]
    (file,) = comfy_server.base.glob("output/video/tsg_best_so_far_seed*90?_*")
    assert (file.name, read_clip(file).length) == (data["filename"], 49)
    assert data["attempts"][data["best"]]["seed"] == embedded(file)["prompt"]["seed"]["inputs"]["value"]


def test_pick_best_names_and_saves_the_seed(comfy_server):
    graph = saving(graph_with("TSGPickBest", first=77))
    graph["5"]["inputs"]["batch_size"] = 2
    job, (index,), (reports,), seeds = outputs(comfy_server, graph, 1, 4, 6)
    assert seeds == [77] and [attempt["seed"] for attempt in reports["attempts"]] == [77, 77]
    prompt = embedded(next(file for file in job.files if file.suffix == ".mp4"))["prompt"]
    assert prompt["last"]["_meta"]["tsg_kept"] == [{"seed": 77, "index": index}]


def test_pick_best_keeps_its_best_clip_on_cancel(comfy):
    import torch
    from comfy.model_management import InterruptProcessingException

    def rule(pixels):
        if pixels.any():
            raise InterruptProcessingException
        return {"cat": [False] * len(pixels)}

    labeller = comfy.module("tsg_core.checker.rule").RuleLabeller("rule", rule)
    spec = comfy.one("TSGTemporalSpec", text="cat throughout", length=9, fps=16.0)
    clips = [torch.zeros(9, 16, 16, 3), torch.ones(9, 16, 16, 3)]
    with pytest.raises(InterruptProcessingException):
        comfy.call("TSGPickBest", images=clips, spec=[spec], labeller=[labeller], seed=[5, 6])
    (file,) = comfy.base.glob("output/video/tsg_best_so_far_seed5_*")
    assert read_clip(file).length == 9


@pytest.mark.parametrize("last", ["TSGRetry", "TSGPickBest"])
def test_questions_join_the_verdict(comfy_server, last):
    from support.vlms import save_tiny_vlm

    save_tiny_vlm(comfy_server.base / "models" / "vlm" / "retry_questions")
    questions = "Does it rain? yes\nDoes it rain? no"
    graph = graph_with(last, questions=questions, **{"budget": 1} if last == "TSGRetry" else {})
    graph["rule"] = node("TSGLoadVLM", model="retry_questions", other_model="", device="default")
    (report,) = comfy_server.run(graph).outputs["last"]["tsg_report"]
    assert not report["satisfied"] and len(report["questions"]) == 2


def sound():
    return node("SeededSound", seed=["seed", 0], samples=["7", 0])


def with_dialogue():
    graph = graph_with(checked='0-3s: a red light shines as someone says "Hello"', speech_model=["ears", 0])
    graph["2"]["inputs"]["text"], graph["3"]["inputs"]["prompt"] = "red throughout", "a red light"
    return graph | {"ears": node("LevelListener"), "sound": sound()}


def test_retry_goes_on_until_the_speech_is_heard_and_hands_back_that_sound(comfy_server):
    graph = with_dialogue() | {"level": node("LevelOfSound", audio=["last", 7])}
    graph["last"]["inputs"]["audio"] = ["sound", 0]
    job = comfy_server.run(graph | {"shown": node("PreviewAny", source=["level", 0])})
    kept = result(job)["seed"]
    assert [attempt["report"]["satisfied"] for attempt in result(job)["attempts"]][::-1][:2] == [True, False]
    assert (kept, job.outputs["shown"]["text"]) == (next_seed(next_seed(0)), ["2"])


def test_a_speech_model_with_no_audio_is_refused_before_sampling(comfy_server):
    with pytest.raises(JobFailed, match="nothing to hear"):
        comfy_server.run(with_dialogue())


def test_a_take_s_sound_follows_its_picture_though_it_was_wired_past_retry(comfy_server):
    graph = saving(graph_with()) | {"sound": sound()}
    graph["level"] = node("LevelOfSound", audio=["parts", 1])
    graph["parts"], graph["shown"] = (
        node("GetVideoComponents", video=["video", 0]),
        node("PreviewAny", source=["level", 0]),
    )
    graph["video"]["inputs"]["audio"] = ["sound", 0]
    job = comfy_server.run(graph)
    assert (result(job)["seed"], job.outputs["shown"]["text"]) == (PASSES, ["1"])


def test_a_graph_that_would_still_mix_two_takes_is_refused_before_sampling(comfy_server):
    graph = saving(graph_with(first=31, audio=["sound", 0], latent=["5", 0]))
    graph["sound"], graph["other"] = (sound() for _ in range(2))
    graph["video"]["inputs"]["audio"] = ["other", 0]
    steps = comfy_server.log().count("A step")
    with pytest.raises(JobFailed, match="CreateVideo #video would join"):
        comfy_server.run(graph)
    assert comfy_server.log().count("A step") == steps


def test_a_take_that_did_not_pass_is_saved_apart(comfy_server):
    job = comfy_server.run(saving(graph_with(checked=HOPELESS, budget=1)))
    assert [file.parent.name for file in job.files if file.suffix == ".mp4"] == ["not_satisfied"]


def test_queued_jobs_share_no_seed():
    seeds = [
        seed for first in range(100, 110) for seed in (first, next_seed(first), next_seed(next_seed(first)))
    ]
    assert len(set(seeds)) == 30
