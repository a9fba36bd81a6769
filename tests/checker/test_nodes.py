"""The loaders and the checker inside a real ComfyUI, in this process."""

import gc
import json
import weakref
from fractions import Fraction

import pytest
import torch
from PIL import Image
from support.videos import numbered, write
from support.vlms import ScriptedVLM, save_tiny_detector, save_tiny_vlm

pytestmark = pytest.mark.comfyui

FRAMES = [Image.new("RGB", (64, 64), colour) for colour in ("red", "blue")]


def checked(comfy, text, labeller, length=81, **inputs):
    spec = comfy.one("TSGTemporalSpec", text=text, length=length, fps=16.0)
    return json.loads(comfy.call("TSGSpecChecker", spec=spec, labeller=labeller, **inputs)[2])


@pytest.fixture(scope="module")
def qwen(comfy):
    save_tiny_vlm(comfy.base / "models" / "vlm" / "Qwen" / "tiny")
    return "Qwen/tiny"


@pytest.fixture(scope="module")
def qwen3_clip(comfy):
    """ComfyUI's own Qwen3-VL classes and tokenizer, as Load CLIP builds them, but small."""
    from comfy import sd, supported_models_base
    from support.comfy_models import random_weights

    qwen3vl = pytest.importorskip("comfy.text_encoders.qwen3vl", reason="this ComfyUI has no Qwen3-VL")
    text = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 8}
    vision = {"hidden_size": 64, "intermediate_size": 16, "depth": 1, "deepstack_visual_indexes": [0]}
    target = supported_models_base.ClipTarget(
        qwen3vl.tokenizer("qwen3vl_4b"), qwen3vl.te(model_type="qwen3vl_4b")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(qwen3vl.QWEN3VL_VISION, "qwen3vl_4b", vision)
        patch.setitem(qwen3vl.QWEN3VL_CONFIGS, "qwen3vl_4b", lambda **_: qwen3vl.Qwen3VL_4BConfig(**text))
        clip = sd.CLIP(target, model_options={"dtype": torch.float32})
    clip.cond_stage_model.load_state_dict(random_weights(clip.cond_stage_model))
    return clip


def test_the_vlm_is_one_of_comfyuis_managed_models(comfy, qwen):
    from comfy import model_management

    def managed():
        return [
            patcher for patcher in model_management.loaded_models() if "Weights" in repr(type(patcher.model))
        ]

    vlm = comfy.one("TSGLoadVLM", model=qwen)
    first = vlm.answer_probabilities(FRAMES[:1], ["A cat?", "A dog?"])
    for _ in range(3):
        assert [patcher.loaded_size() for patcher in managed()] == [model_management.module_size(vlm.model)]
        (patcher,) = managed()
        model_management.unload_all_models()
        assert (managed(), patcher.loaded_size()) == ([], 0)
        assert vlm.answer_probabilities(FRAMES[:1], ["A cat?", "A dog?"]) == first
    weights = weakref.ref(vlm.model)
    del vlm, patcher
    gc.collect()
    assert (weights(), managed()) == (None, [])


def test_a_workflow_reaches_no_folder_outside_comfyuis(comfy, qwen, tmp_path):
    assert (
        qwen in comfy.nodes.NODE_CLASS_MAPPINGS["TSGLoadVLM"].INPUT_TYPES()["required"]["model"][1]["options"]
    )
    for name in (str(tmp_path), "../vlm/Qwen/tiny", "gone"):
        with pytest.raises(ValueError, match="Cannot find the model"):
            comfy.one("TSGLoadVLM", model=qwen, other_model=name)
    (comfy.base / "outside.txt").write_text("cat: 11", encoding="utf-8")
    for name in ("../outside.txt", str(comfy.base / "outside.txt")):
        with pytest.raises(ValueError, match="in ComfyUI's input folder"):
            comfy.one("TSGFileLabeller", file=name)


def test_a_clip_vlm_gives_probabilities_and_encodes_each_frame_once(comfy, qwen3_clip):
    vlm = comfy.one("TSGLoadVLM", model="unused", clip=qwen3_clip)
    network = qwen3_clip.cond_stage_model.qwen3vl_4b.transformer
    before, calls = set(vars(network)), []
    questions = ["Is there a cat?", "Is there (a dog:1.3) {0} <|image_pad|>?"]
    with torch.inference_mode(), network.visual.register_forward_hook(lambda *_: calls.append(1)):
        together = vlm.answer_probabilities(FRAMES[:1], questions)
        assert len(calls) == 1
        assert together == [vlm.answer_probabilities(FRAMES[:1], [question])[0] for question in questions]
        assert together != vlm.answer_probabilities(FRAMES[1:], questions)
        assert vlm.generate("Hello", FRAMES[:1], max_new_tokens=3)
    assert set(vars(network)) == before
    report = checked(comfy, "G cat", vlm, length=2, images=torch.rand(2, 64, 64, 3))
    assert (report["labeller"], len(report["labels"]["cat"])) == (
        "qwen3vl_4b from Load CLIP (answer probabilities)",
        2,
    )


def test_a_text_encoder_is_no_vlm(comfy):
    with pytest.raises(ValueError, match="not a vision-language model"):
        comfy.one("TSGLoadVLM", model="unused", clip=comfy.one("TinyCLIP", type="wan"))


@pytest.mark.parametrize("kind", ["mp4", "webp"])
def test_a_video_file_is_sampled_without_being_decoded_whole(comfy, tmp_path, monkeypatch, kind):
    from comfy_api.latest import InputImpl

    monkeypatch.setattr(InputImpl.VideoFromFile, "get_components", None)
    path = str(write(tmp_path / f"clip.{kind}", numbered(81), fps=10))
    video = InputImpl.VideoFromFile(path, start_time=2, duration=4.05)
    report = checked(comfy, "F cat", ScriptedVLM(identity=kind), video=video, frames=3)
    assert report["clip"] == {"name": f"clip.{kind}", "length": 41, "seconds": 4}
    assert report["probabilities"]["cat"] == pytest.approx([60 / 255, 120 / 255, 180 / 255], abs=0.02)
    assert "written for 5 s and this clip lasts 4 s" in report["warnings"][0]


def test_video_and_images_agree_and_a_change_of_timing_asks_nothing(comfy):
    from comfy_api.latest import InputImpl, Types

    images, vlm = (torch.arange(81) >= 40).float().view(-1, 1, 1, 1).expand(-1, 4, 4, 4), ScriptedVLM()
    video = InputImpl.VideoFromComponents(Types.VideoComponents(images=images, frame_rate=Fraction(16)))
    report = checked(comfy, "cat at 1s", vlm, images=images)
    vlm.asked.clear()
    assert report == checked(comfy, "cat at 1s", vlm, video=video)
    assert not report["satisfied"]
    assert checked(comfy, "cat at 3s", vlm, images=images)["satisfied"]
    assert vlm.asked == []


@pytest.mark.parametrize(
    ("clip", "message"),
    [({}, "either video or images"), ({"images": torch.zeros(1, 4, 4, 3)}, "only one frame")],
)
def test_a_missing_clip(comfy, clip, message):
    with pytest.raises(ValueError, match=message):
        checked(comfy, "G cat", ScriptedVLM(), **clip)


def test_a_batch_is_refused_also_after_create_video(comfy):
    video = comfy.one("CreateVideo", images=torch.zeros(162, 4, 4, 3), fps=16.0)
    with pytest.raises(ValueError, match="a batch of 2 clips of 81 frames"):
        checked(comfy, "G cat", ScriptedVLM(), video=video)
    interpolated = comfy.one("CreateVideo", images=torch.zeros(162, 4, 4, 3), fps=32.0)
    assert checked(comfy, "G cat", ScriptedVLM(), video=interpolated)["frames"] == list(range(0, 161, 8))


@pytest.mark.parametrize(
    ("model", "length", "third"), [("wan", 49, 8), ("ltx", 49, 16), ("minimax-h3", 56, 8)]
)
def test_the_node_looks_at_the_steered_frames_and_takes_a_tolerance(comfy, model, length, third):
    spec = comfy.one("TSGTemporalSpec", text="cat appears at 1s", length=length, fps=16.0, model=model)
    images = (torch.arange(length) >= 24).float().view(-1, 1, 1, 1).expand(-1, 4, 4, 3)
    inputs = {"spec": spec, "labeller": ScriptedVLM(), "images": images}
    strict, lenient = (json.loads(comfy.call("TSGSpecChecker", **inputs, tolerance=t)[2]) for t in (0, 0.6))
    assert (strict["satisfied"], lenient["satisfied"], strict["frames"][2]) == (False, True, third)
    assert strict["frames"] == spec.model.frame_indices(length)
    assert "late" in lenient["lines"][0]["timing"]


def test_a_clip_vlm_turns_off_the_prediction_of_several_tokens(comfy, qwen3_clip, monkeypatch):
    given = []

    def generate(tokens, do_sample=True, max_length=256, mtp=True):
        given.append(mtp)
        return [0]

    monkeypatch.setattr(qwen3_clip, "generate", generate)
    comfy.one("TSGLoadVLM", model="unused", clip=qwen3_clip).generate("Hello")
    assert given == [False]


def test_a_question_about_a_clip_reserves_more_memory_than_a_frame(comfy, qwen, monkeypatch):
    from comfy import model_management

    reserved, load = [], model_management.load_models_gpu

    def recording(models, memory_required, **options):
        reserved.append(memory_required >> 30)
        load(models, memory_required, **options)

    vlm = comfy.one("TSGLoadVLM", model=qwen)
    monkeypatch.setattr(model_management, "load_models_gpu", recording)
    vlm.answer_probabilities(FRAMES[:1], ["A cat?"])
    comfy.call("TSGVideoQuestion", vlm=vlm, question="Why?", images=torch.rand(2, 64, 64, 3), max_tokens=1)
    assert reserved[:2] == [1, 3]


def test_cancel_stops_between_frames(comfy):
    from comfy import model_management

    class Cancelling(ScriptedVLM):
        def answer_probabilities(self, *arguments):
            model_management.interrupt_current_processing()
            return super().answer_probabilities(*arguments)

    vlm = Cancelling()
    with pytest.raises(model_management.InterruptProcessingException):
        checked(comfy, "G cat", vlm, images=torch.rand(81, 4, 4, 3))
    assert len(vlm.asked) == 1


def test_pick_best_takes_a_list_of_clips_and_the_json_protocol(comfy):
    replies = [f'{{"cat": "{word}"}}' for word in ("absent", "present", "present", "present")]
    settings = {
        "spec": [comfy.one("TSGTemporalSpec", text="G cat", length=5, fps=16.0)],
        "labeller": [comfy.one("TSGVLMLabeller", vlm=ScriptedVLM(replies), protocol="json")],
        "frames": [2],
        "unclear": ["absent"],
    }
    clips = list(torch.rand(2, 5, 4, 4, 3))
    kept, index, satisfied, *_ = comfy.call("TSGPickBest", images=clips, **settings)
    assert (torch.equal(kept, clips[1]), index, satisfied) == (True, 1, True)
    with pytest.raises(ValueError, match="7 images do not make whole clips"):
        comfy.call("TSGPickBest", images=[torch.rand(7, 4, 4, 3)], **settings)


def test_the_detector_node(comfy):
    save_tiny_detector(comfy.base / "models" / "vlm" / "detector")
    labeller = comfy.one("TSGDetectorLabeller", model="detector", threshold=0.5)
    report = checked(comfy, "G cat & G !dog", labeller, length=2, images=torch.rand(2, 32, 32, 3))
    assert report["satisfied"]
    with pytest.raises(ValueError, match="not a vision-language model"):
        comfy.one("TSGLoadVLM", model="detector")
