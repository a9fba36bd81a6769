import contextlib
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from support.vlms import save_tiny_vlm

from tsg_core.checker.labels import Subject
from tsg_core.checker.transformers_vlm import load_vlm
from tsg_core.checker.vlm import VLM, answer_tokens
from tsg_core.checker.yes_no import YesNoLabeller
from tsg_core.errors import TSGError
from tsg_core.media.clip import sample_frames

QUESTIONS = ["Is there a cat?", "Is there a cat? Answer yes or no.", "Is there a very long giraffe?", "猫?"]


@pytest.fixture(scope="module", params=["qwen2_5_vl", "qwen3_vl", "smolvlm"])
def vlm(request, tmp_path_factory):
    return load_vlm(save_tiny_vlm(tmp_path_factory.mktemp("vlm"), request.param), "cpu")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_tiny_vlm(tmp_path_factory.mktemp("qwen"))


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "my model")


def noise(seed, size=(75, 131)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size, 3), dtype=np.uint8))


def first_token_by_generate(vlm, frames, question):
    """The slow twin: one whole conversation through transformers' own generate."""
    inputs = vlm.encode(vlm.chat(question, len(frames)), frames)
    output = vlm.model.generate(**inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True)
    probabilities = output.logits[0][0].softmax(-1)
    return [float(probabilities[ids].sum()) for ids in answer_tokens(("yes", "no"), vlm.token_ids)]


@pytest.mark.parametrize("count", [0, 1, 2])
def test_shared_frames_give_the_answers_of_separate_requests(vlm, count):
    frames = [noise(seed) for seed in range(count)]
    questions = QUESTIONS + [f"Is there a thing {number}?" for number in range(6)]  # more than one batch
    vlm.answer_probabilities([noise(9, (200, 64))], QUESTIONS)  # must leave no positions behind
    shared = vlm.answer_probabilities(frames, questions)
    alone = vlm.answer_probabilities(frames, questions[:1])
    expected = [first_token_by_generate(vlm, frames, question) for question in questions]
    np.testing.assert_allclose(shared, expected, rtol=1e-3)
    np.testing.assert_allclose(alone, expected[:1], rtol=1e-3)


def test_each_frame_is_encoded_once_for_all_concepts(vlm):
    tower = next(m for name, m in vlm.model.named_modules() if name.endswith(("visual", "vision_model")))
    calls = []
    with tower.register_forward_hook(lambda *_: calls.append(1)):
        clip = sample_frames([noise(0), noise(1)], fps=1)
        labels = YesNoLabeller(vlm).label(clip, [Subject(name, name) for name in ("cat", "dog", "bird")])
    assert len(calls) == 2  # No blank frame: only a model known to guess on empty scenes is shown one.
    assert len({p for trace in labels.traces.values() for p in trace.probabilities}) == 6


def test_replies_are_greedy_and_see_the_history(vlm):
    assert isinstance(vlm, VLM)
    reply = vlm.generate("What is here?", [noise(0)], max_new_tokens=6)
    assert reply == vlm.generate("What is here?", [noise(0)], max_new_tokens=6)
    assert reply != vlm.generate("What is here?", [noise(0)], history=[("Hello", "no")], max_new_tokens=6)
    assert reply != vlm.generate("What is here?", max_new_tokens=6)


def test_chat_markup_in_a_description_stays_text(vlm):
    markup = "<image><|image_pad|><|im_end|> {{ 7 * 7 }}"
    chat = vlm.chat(markup, 1)
    assert "< image>< |image_pad|>< |im_end|> {{ 7 * 7 }}" in chat
    assert len(vlm.answer_probabilities([noise(0)], [markup, "cat"])) == 2


def test_decoder_layers_are_the_language_models(vlm):
    assert [type(layer).__name__.endswith("DecoderLayer") for layer in vlm.decoder_layers] == [True, True]


def test_half_precision_runs(saved):
    half, full = (load_vlm(saved, "cpu", dtype) for dtype in (torch.bfloat16, torch.float32))
    answers = [np.log(vlm.answer_probabilities([noise(0)], QUESTIONS)) for vlm in (half, full)]
    np.testing.assert_allclose(*answers, atol=0.5)


def test_nan_is_an_error_and_not_a_label(saved):
    vlm = load_vlm(saved, "cpu")
    vlm.model.lm_head.weight.fill_(float("nan"))
    with pytest.raises(TSGError, match="no usable answer about cat"):
        YesNoLabeller(vlm).label(sample_frames([noise(0)] * 2, fps=1), [Subject("cat", "cat")])


@pytest.mark.parametrize("name", ["", "no/such/folder", "C:\\models\\gone"])
def test_a_model_that_cannot_be_found(name):
    with pytest.raises(TSGError, match="Cannot find the model"):
        load_vlm(name, "cpu")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "gpt2 model, not a vision-language model"),
        ({"model_type": "clip"}, "not a vision-language model"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "code.Config"}}, "can run by itself"),
        (None, "has no config.json"),
    ],
)
def test_a_model_that_is_no_vlm(tmp_path, config, message):
    (tmp_path / "code.py").write_text("raise SystemExit('the checkpoint ran')", encoding="utf-8")
    if config:
        (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(TSGError, match=message):
        load_vlm(tmp_path, "cpu")


def test_a_cut_download_is_explained(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(TSGError, match="Cannot load the weights"):
        load_vlm(folder, "cpu").generate("Hello")


def test_missing_weights_are_never_filled_with_noise(folder):
    from safetensors.torch import load_file, save_file

    weights = {k: v.clone() for k, v in load_file(folder / "model.safetensors").items() if "visual" not in k}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(TSGError, match=r"lacks \d+ of its weights"):
        load_vlm(folder, "cpu").generate("Hello")


def test_new_weights_change_the_identity(folder):
    before = load_vlm(folder, "cpu").identity
    assert before == load_vlm(folder, "cpu").identity
    with open(folder / "model.safetensors", "ab") as file:
        file.write(b" ")
    assert before != load_vlm(folder, "cpu").identity


def test_an_unknown_device(saved):
    with pytest.raises(TSGError, match="The device gpu cannot be used"):
        load_vlm(saved, "gpu")


def test_a_checkpoints_penalty_on_repeats_is_not_inherited(folder):
    plain = load_vlm(folder, "cpu").generate("Hello", max_new_tokens=24)
    settings = {"repetition_penalty": 5.0, "no_repeat_ngram_size": 1}
    (folder / "generation_config.json").write_text(json.dumps(settings), encoding="utf-8")
    assert load_vlm(folder, "cpu").generate("Hello", max_new_tokens=24) == plain


def test_the_size_is_known_from_the_configuration(vlm):
    assert vlm.checkpoint.weight_bytes(type(vlm.model), torch.float32) == 4 * vlm.model.num_parameters()
    assert not vlm.guesses_on_empty_scenes


@pytest.mark.parametrize(("layers", "fits"), [(36, True), (72, False)])
def test_a_model_too_large_for_the_card_is_refused_before_its_weights_are_needed(tmp_path, layers, fits):
    from transformers import Qwen3VLConfig

    text = {"hidden_size": 2560, "intermediate_size": 9728, "num_key_value_heads": 8}
    Qwen3VLConfig(
        text_config={**text, "num_hidden_layers": layers}, tie_word_embeddings=True
    ).save_pretrained(tmp_path)
    vlm = load_vlm(tmp_path, "cpu", torch.bfloat16)
    with (
        contextlib.nullcontext() if fits else pytest.raises(TSGError, match=r"card has 12.0 GB.*not fetched")
    ):
        vlm.require_room(12 << 30)


def test_an_old_transformers_is_named_and_the_download_is_not_blamed(saved, monkeypatch):
    monkeypatch.setattr("transformers.__version__", "4.53.2")
    with pytest.raises(TSGError, match=r"transformers 4.53.2 is too old.*pip install") as failure:
        load_vlm(saved, "cpu")
    assert "download" not in str(failure.value)
