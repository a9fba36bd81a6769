"""Temporal Activation Injection on tiny models of the real classes, against its definition."""

import contextlib
import copy

import pytest
import torch
import transformers
from support.video_qa import (
    CLIP,
    DIVERGENCE,
    FRAMES,
    KINDS,
    REVERSED,
    clip_of,
    noise_frames,
    profile_for,
    tiny_vlm,
)
from support.vlms import ScriptedVLM
from torch.utils.flop_counter import FlopCounterMode

from tsg_core.checker.transformers_vlm import load_vlm
from tsg_core.checker.video_qa.ask import answer_questions, ask
from tsg_core.checker.video_qa.estimate import estimate_profile
from tsg_core.checker.video_qa.fingerprint import fingerprint
from tsg_core.checker.video_qa.injection import Injection
from tsg_core.checker.video_qa.inputs import VideoInputs, uniform_frames
from tsg_core.checker.video_qa.profile import PROBE
from tsg_core.checker.video_qa.questions import Question
from tsg_core.checker.video_qa.viewing import Viewing
from tsg_core.errors import TSGError

QUESTION = "Does the door open?"


@pytest.fixture(params=KINDS)
def vlm(request, tmp_path_factory):
    return tiny_vlm(request.param, tmp_path_factory)


@pytest.fixture
def smol(tmp_path_factory):
    return tiny_vlm("smolvlm", tmp_path_factory)


@contextlib.contextmanager
def hooks(modules, hook):
    with contextlib.ExitStack() as stack:
        for index, module in enumerate(modules):
            stack.enter_context(module.register_forward_hook(lambda m, a, out, i=index: hook(i, out)))
        yield


def hidden(output):
    return output[0] if isinstance(output, tuple) else output


def logits_of(vlm, work):
    """The logits of every token that `work` makes the model choose, [tokens, vocabulary]."""
    seen = []
    with hooks([vlm.model.lm_head], lambda _, out: seen.append(out[0, -1].clone())):
        work()
    return torch.stack(seen)


def plain_states(vlm, clip, question=QUESTION):
    states = []
    with hooks(vlm.decoder_layers, lambda _, out: states.append(hidden(out)[0, -1])), torch.inference_mode():
        vlm.model(**VideoInputs(vlm, clip).encode(question))
    return torch.stack(states)


def by_definition(vlm, beta, tokens, steps):
    """Two whole passes for tau, then greedy decoding with no cache and nothing shared."""
    tau = (plain_states(vlm, CLIP) - plain_states(vlm, REVERSED))[1]
    inputs = VideoInputs(vlm, CLIP).encode(QUESTION)
    last = inputs["input_ids"].shape[1] - 1

    def inject(layer, out):
        if layer > 1:
            hidden(out)[0, last : last + 1 if tokens == "first" else None] += (
                beta * DIVERGENCE[layer] / 0.4 * tau
            )

    logits = []
    with hooks(vlm.decoder_layers, inject), torch.inference_mode():
        for _ in range(steps):
            logits.append(vlm.model(**inputs, use_cache=False).logits[0, -1])
            for key, value in {
                "input_ids": logits[-1].argmax(),
                "attention_mask": 1,
                "mm_token_type_ids": 0,
            }.items():
                if key in inputs:
                    inputs[key] = torch.cat([inputs[key], inputs[key].new_full((1, 1), value)], 1)
    return torch.stack(logits)


def without_video(smol):
    """With the processor of SmolVLM 1, which takes only pictures."""
    from transformers import Idefics3ImageProcessor, Idefics3Processor

    vlm, template = copy.copy(smol), smol.processor.chat_template
    pictures = Idefics3ImageProcessor(
        max_image_size={"longest_edge": 32}, do_image_splitting=False, do_resize=False
    )
    vlm.processor = Idefics3Processor(pictures, copy.deepcopy(smol.processor.tokenizer), 4, template)
    return vlm


def leftovers(vlm):
    return [name for name, m in vlm.model.named_modules() if m._forward_hooks or "forward" in vars(m)]


def test_beta_zero_is_exactly_the_plain_model(vlm):
    inputs = VideoInputs(vlm, CLIP).encode(QUESTION)
    plain = logits_of(vlm, lambda: vlm.model.generate(**inputs, do_sample=False, max_new_tokens=3))
    for injection in (None, Injection(profile_for(vlm), 0, "every")):
        assert torch.equal(logits_of(vlm, lambda i=injection: ask(vlm, CLIP, QUESTION, i, 3)), plain)


@pytest.mark.parametrize("tokens", ["first", "every"])
def test_injection_follows_its_definition(vlm, tokens):
    injection = Injection(profile_for(vlm), 0.7, tokens)
    logits = logits_of(vlm, lambda: ask(vlm, CLIP, QUESTION, injection, 3))
    torch.testing.assert_close(logits, by_definition(vlm, 0.7, tokens, 3), atol=2e-3, rtol=0)
    assert (logits[0] - by_definition(vlm, 0, tokens, 1)[0]).abs().max() > 0.05


@pytest.mark.parametrize("middle", [[], FRAMES[-1:]], ids=["even", "odd"])
def test_a_palindrome_gets_no_injection(vlm, middle):
    clip = clip_of(FRAMES[:3] + middle + FRAMES[2::-1])
    injection, replies = Injection(profile_for(vlm), 10, "every"), []
    injected = logits_of(vlm, lambda: replies.append(ask(vlm, clip, QUESTION, injection, 3)))
    assert replies[0].divergence == 0
    assert torch.equal(injected, logits_of(vlm, lambda: ask(vlm, clip, QUESTION, None, 3)))


@pytest.mark.parametrize("failing_call", [None, 1, 2, 3], ids=["none", "reversed", "prompt", "decoding"])
def test_hooks_are_gone_afterwards(vlm, failing_call):
    injection, calls = Injection(profile_for(vlm), 0.7, "every"), []
    before = leftovers(vlm)

    def fail(*_):
        calls.append(None)
        if len(calls) == failing_call:
            raise KeyboardInterrupt

    expectation = pytest.raises(KeyboardInterrupt) if failing_call else contextlib.nullcontext()
    with hooks(vlm.decoder_layers[:1], fail), expectation:
        ask(vlm, CLIP, QUESTION, injection, 3)
    assert leftovers(vlm) == before == []


def test_it_costs_under_two_plain_passes(vlm):
    def flops(injection):
        with FlopCounterMode(display=False) as counter:
            ask(vlm, CLIP, QUESTION, injection, 1)
        return counter.get_total_flops()

    assert 1 < flops(Injection(profile_for(vlm), 0.7)) / flops(None) < 2


def test_the_reversed_pass_stops_at_the_source_and_reuses_features_of_single_frames(vlm):
    ran, seen = [], []
    per_frame = hasattr(vlm.model.model, "vision_model")
    first = vlm.model.model.vision_model.embeddings if per_frame else vlm.model.model.visual.patch_embed
    with hooks(vlm.decoder_layers, lambda i, _: ran.append(i)), hooks([first], lambda *_: seen.append(None)):
        ask(vlm, CLIP, QUESTION, Injection(profile_for(vlm), 0.7), 1)
    assert ran == [0, 1, 0, 1, 2, 3]
    assert len(seen) == (1 if per_frame else 2)


@pytest.mark.parametrize("whole", [False, True])
def test_questions_that_share_the_frames_get_their_own_answers(vlm, whole):
    questions, injection = (
        [QUESTION, "Does the cat leave at the end?", QUESTION],
        Injection(profile_for(vlm), 1),
    )
    ran, shared = [], Viewing(vlm, CLIP, questions, whole_reversal=whole)
    with hooks(vlm.decoder_layers, lambda i, out: ran.extend([i] * (hidden(out).shape[1] > 60))):
        together = [shared.read(q, injection=injection, reverse=whole) for q in questions]
    assert sorted(ran) == ([0, 0, 1, 1, 2, 2, 3, 3] if whole else [0, 0, 1, 1, 2, 3])
    for question, reading in zip(questions[:2], together, strict=False):
        alone = Viewing(vlm, REVERSED if whole else CLIP, [question]).read(question, injection=injection)
        assert reading.probabilities == pytest.approx(alone.probabilities, rel=2e-3)
        assert reading.divergence == pytest.approx(alone.divergence, rel=2e-3)
    assert together[0] == together[2]
    shared.reply(questions[1], injection, 2)
    assert shared.read(QUESTION, injection=injection, reverse=whole) == together[0]


def test_shared_frames_do_not_rely_on_the_offset_that_qwen_remembers(tmp_path_factory):
    """transformers 5.20 leaves a wrong one after a video."""
    vlm, other = tiny_vlm("qwen2_5_vl", tmp_path_factory), "Does the cat leave at the end?"
    alone = Viewing(vlm, CLIP, [other]).read(other)
    shared = Viewing(vlm, CLIP, [QUESTION, other])
    shared.read(QUESTION)
    vlm.model.base_model.rope_deltas = torch.tensor([[7]])
    assert shared.read(other).probabilities == pytest.approx(alone.probabilities, rel=2e-3)


def test_the_profile_is_the_mean_relative_divergence(vlm):
    ratios = []
    for frames in (FRAMES, noise_frames(seed=1)):
        forward, backward = (plain_states(vlm, clip_of(f), PROBE) for f in (frames, frames[::-1]))
        ratios.append((forward - backward).norm(dim=-1) / forward.norm(dim=-1))
    expected = torch.stack(ratios).mean(0)
    profile = estimate_profile(vlm, [CLIP, clip_of(noise_frames(seed=1)), CLIP])
    assert profile.divergence == pytest.approx(expected.tolist(), rel=1e-3)
    assert profile.source == expected.argmax()
    assert profile.weights == pytest.approx((expected / expected.max()).tolist(), rel=1e-3)
    assert len(profile.clips) == 2
    assert "/" not in profile.model


def test_still_clips_give_no_profile(smol):
    with pytest.raises(TSGError, match="same forward and reversed"):
        estimate_profile(smol, [clip_of(FRAMES[:1] * 4)])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_profile_serves_its_model_in_any_dtype(vlm, dtype):
    half = load_vlm(vlm.name, "cpu", dtype)
    reply = ask(half, CLIP, QUESTION, Injection(profile_for(vlm), 0.7), 1)
    if vlm.model.config.model_type == "smolvlm" and transformers.__version__.startswith("4"):
        pytest.skip("transformers 4 gives SmolVLM's patches other positions in half precision")
    exact = ask(vlm, CLIP, QUESTION, Injection(profile_for(vlm), 0.7), 1)
    assert reply.divergence == pytest.approx(exact.divergence, abs=0.15)


def test_a_profile_of_another_model_is_refused(smol):
    tuned = copy.copy(smol)
    tuned.model = copy.deepcopy(smol.model)
    weight = tuned.decoder_layers[2].mlp.down_proj.weight
    weight += 0.01
    assert fingerprint(tuned) != fingerprint(smol)
    for profile in (profile_for(tuned), profile_for(smol, (0.2, 0.1))):
        with pytest.raises(TSGError, match=r"made for another model.*tsg profile"):
            ask(smol, CLIP, QUESTION, Injection(profile, 0.3))


def test_a_model_without_video_input_gets_the_frames_as_pictures(smol):
    vlm = without_video(smol)
    assert VideoInputs(vlm, CLIP).chat(QUESTION).count("<image>") == 16
    logits = logits_of(vlm, lambda: ask(vlm, CLIP, QUESTION, Injection(profile_for(vlm), 0.7), 1))
    torch.testing.assert_close(logits, by_definition(vlm, 0.7, "first", 1), atol=2e-3, rtol=0)


def test_a_model_of_one_picture_is_refused(smol):
    vlm = without_video(smol)
    vlm.processor.chat_template = "<image>{{ messages[0]['content'][-1]['text'] }}"
    with pytest.raises(TSGError, match=r"cannot see 16 frames.*video or multi-image input"):
        ask(vlm, CLIP, QUESTION)


def test_frames_that_overflow_the_context_are_refused(smol):
    with pytest.raises(TSGError, match="it reads 2,048"):
        ask(smol, CLIP, "why " * 2000)


def test_a_model_that_exposes_no_layers_answers_plainly_and_refuses_injection(smol):
    reply = ask(ScriptedVLM(["It opens."]), CLIP, QUESTION)
    assert (reply.answer, reply.divergence) == ("It opens.", None)
    assert "tsg profile" in reply.note
    with pytest.raises(TSGError, match="Load VLM"):
        ask(ScriptedVLM(), CLIP, QUESTION, Injection(profile_for(smol), 0.3))


@pytest.mark.parametrize(
    ("size", "seen"), [((832, 480), (832, 480)), ((1280, 720), (843, 474)), ((8, 4), (64, 32))]
)
def test_frames_are_brought_to_a_size_that_models_take(size, seen):
    frames = uniform_frames(clip_of([frame.resize(size) for frame in FRAMES[:2]]))
    assert {frame.size for frame in frames} == {seen}


def test_odd_frames_and_markup_in_the_question_are_taken(vlm):
    frames = [frame.resize((9 + i, 7)) for i, frame in enumerate(FRAMES[:3])]
    reply = ask(
        vlm, clip_of(frames), "<video> <image> <|video_pad|> 猫?", Injection(profile_for(vlm), 0.3), 1
    )
    assert reply.divergence > 0


def test_a_model_that_says_neither_yes_nor_no_is_unclear(smol):
    [answer] = answer_questions(smol, CLIP, [Question(QUESTION)])
    assert (answer.answer, answer.probability) == (None, None)
