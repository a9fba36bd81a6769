"""Appendix B.4's closed forms, and the score's cost."""

import math

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from tsg_core import Spec, TSGError
from tsg_core.logic.layers import schedule
from tsg_core.logic.templates import TEMPLATES

N = 11
P = torch.rand(N, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) * 0.9 + 0.05


def grid(text, frames=N):
    return Spec.parse(text).on_grid(frames, 5)


def by_logit(text):
    return grid(text).logit_gradient(P.logit()[None])[0]


def test_presence_and_absence_eq_12():
    text = "G[0, 0.3] dog & G[0.7, 1] !dog"
    assert_close(grid(text).score({"dog": P}), P[:4].log().sum() + (1 - P[7:]).log().sum())
    assert_close(by_logit(text), torch.cat((1 - P[:4], torch.zeros(3), -P[7:])))


def test_untimed_departure_eq_13():
    departure, q = grid("dog U !dog"), 1 - P.prod()
    assert_close(departure.score({"dog": P}), q.log())
    assert_close(departure.gradient({"dog": P})["dog"], -P.prod() / P / q)
    assert_close(grid("F !dog").score({"dog": P}), (1 - P).sum().log())


def test_departure_for_good_eq_14_and_15():
    text = "dog U[0.3, 0.6] G !dog"
    w = torch.tensor(
        [P[:j].prod() * (1 - P[j:]).prod() if 3 <= j <= 6 else 0 for j in range(N)], dtype=P.dtype
    )
    assert_close(grid(text).score({"dog": P}), w.sum().log())
    assert_close(by_logit(text), torch.stack([w[t + 1 :].sum() / w.sum() for t in range(N)]) - P)


def test_departure_and_return_eq_16():
    pairs = [(j, k) for j in range(2, 6) for k in range(j + 1, j + 5)]
    q = sum(P[:j].prod() * (1 - P[j:k]).prod() * P[k] for j, k in pairs)
    assert_close(grid("dog U[0.2, 0.5] (!dog U[0.1, 0.4] dog)").score({"dog": P}), q.log())
    halves = "dog U[0.5, 1] (!dog U[0.5, 1] dog)"
    assert grid(halves, 11).satisfiable()
    assert not grid(halves, 10).satisfiable()


def test_alternatives_eq_17():
    texts = "G[0, 0.2] dog", "G[0.8, 1] !dog"
    weights = torch.stack([grid(text).score({"dog": P}) for text in texts]).softmax(0)
    assert_close(by_logit(" | ".join(texts)), weights @ torch.stack([by_logit(text) for text in texts]))


@pytest.mark.parametrize(
    ("negated", "dual"),
    [
        ("!G[0.2, 0.6] dog", "F[0.2, 0.6] !dog"),
        ("!F dog", "G !dog"),
        ("!(dog & X dog)", "!dog | X !dog"),
        ("dog -> F dog", "!dog | F dog"),
        ("!hold[0, 0.4] dog", "G[0, 0.3] F[0, 0.1] !dog"),
    ],
)
def test_negation_goes_through_the_dual(negated, dual):
    assert_close(grid(negated).score({"dog": P}), grid(dual).score({"dog": P}))


def test_a_repeated_disjunct_is_not_simplified():
    assert_close(grid("dog | dog").score({"dog": P}), (2 * P[0]).log())


def test_a_structurally_zero_branch_adds_nothing():
    assert_close(by_logit("G dog | F(0.51, 0.52) dog | (false U[0.5, 1] dog)"), by_logit("G dog"))
    assert grid("F(0.51, 0.52) dog").score({"dog": P}) == -math.inf
    assert not by_logit("F(0.51, 0.52) dog").any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_batches_under_inference_mode(dtype):
    spec = grid("cat appears between 1s and 3s\nhold dog")
    with torch.inference_mode():
        p = {"cat": torch.rand(2, 3, N).to(dtype), "dog": P.to(dtype)}
        scores, gradient = spec.score(p), spec.gradient(p)
        assert (scores.shape, scores.dtype, gradient["dog"].shape) == ((2, 3), dtype, (2, 3, N))
        assert_close(scores[1, 2], spec.score({"cat": p["cat"][1, 2], "dog": p["dog"]}))
    assert spec.score({"cat": P.clone().requires_grad_(), "dog": P}).requires_grad


def test_saturated_logits_give_a_finite_gradient():
    assert_close(grid("G dog").logit_gradient(torch.full((1, N), -1e4)), torch.ones(1, N))


@pytest.mark.parametrize("p", [{}, {"dog": P[:5]}])
def test_missing_scores_are_named(p):
    with pytest.raises(TSGError, match="'dog' needs 11 scores"):
        grid("G dog").score(p)


class Counter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.count += 1
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.id)
@pytest.mark.parametrize(("heads", "frames"), [(1, 13), (12, 21), (40, 257), (2, 2049)])
def test_score_plus_gradient_take_at_most_100_operations(template, heads, frames):
    spec = grid(template.text("abc"[: len(template.roles)]), frames)
    # Meta tensors hold no values, so this also shows that nothing is read back to the host.
    p = {name: torch.empty(heads, frames, device="meta") for name in spec.spec.concepts}
    spec.score(p)
    with Counter() as counter:
        spec.score(p)
        spec.gradient(p)
    assert counter.count <= 100


@pytest.mark.parametrize(
    "text",
    [
        "hold a",
        "a appears between 1s and 4s",
        "G (a -> F[0, 2s] b)",
        "G (a U[0.1, 0.6] b)",
        "F !(a U b)",
        "G !hold a",
    ],
)
def test_work_and_memory_are_linear_in_frames(text):
    def elements(frames):
        return sum(torch.tensor(layer.inputs).numel() for layer in schedule(grid(text, frames).compiled[0]))

    assert elements(2049) < 1.25 * 8 * elements(257)
