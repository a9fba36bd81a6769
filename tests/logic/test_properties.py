"""Seeded properties that tie the verdict, the score, the solver and the explanations together."""

import contextlib
import itertools
import math
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.semantics import NAMES, SEEDED, formulas, support

from tsg_core import Spec, SpecError
from tsg_core.language.explain import explain
from tsg_core.language.read_back import read_back
from tsg_core.logic.grid import equivalent
from tsg_core.logic.notation import format_formula

SECONDS = 3
seeds = st.integers(0, 10**6)


def grid_of(formula, frames):
    return Spec.parse(format_formula(formula)).on_grid(frames, SECONDS)


def draw(seed, frames, pick):
    rng = random.Random(seed)
    return {name: [pick(rng) for _ in range(frames)] for name in NAMES}


def tensors(rows):
    return {name: torch.tensor(row, dtype=torch.float64) for name, row in rows.items()}


@SEEDED
@given(formulas())
def test_printing_then_parsing_gives_the_same_tree(formula):
    assert Spec.parse(format_formula(formula)).requirements[0].formula == formula


@SEEDED
@given(formulas(), st.integers(2, 9), seeds)
def test_verdict_is_the_papers_and_agrees_with_score_and_explanation(formula, frames, seed):
    grid, labels = grid_of(formula, frames), draw(seed, frames, lambda rng: rng.randint(0, 1))
    holds = support(formula, labels, frames, SECONDS) > 0
    assert grid.holds(labels) == holds
    assert (grid.score(tensors(labels)).item() > -math.inf) == holds
    assert all(row.isfinite().all() for row in grid.gradient(tensors(labels)).values())
    (line,) = explain(grid, labels)
    assert line.holds == holds
    assert set(line.failing) <= set(range(frames))
    assert read_back(line.requirement).endswith(".")


@SEEDED
@given(formulas(negations=False), st.integers(2, 11), seeds)
def test_score_is_the_papers(formula, frames, seed):
    p = draw(seed, frames, lambda rng: rng.uniform(0.3, 0.7))
    score = grid_of(formula, frames).score(tensors(p)).exp().item()
    assert score == pytest.approx(support(formula, p, frames, SECONDS), rel=1e-9, abs=1e-200)


@SEEDED
@given(formulas(), st.integers(2, 13), seeds)
def test_gradients_are_autograds(formula, frames, seed):
    grid = grid_of(formula, frames)
    if not grid.concepts:
        return
    generator = torch.Generator().manual_seed(seed)
    u = torch.randn(2, 3, len(grid.concepts), frames, dtype=torch.float64, generator=generator)
    p = u.sigmoid().requires_grad_()
    rows = dict(zip(grid.concepts, p.unbind(-2), strict=True))
    (expected,) = torch.autograd.grad(grid.score(rows).sum(), p)
    torch.testing.assert_close(torch.stack(list(grid.gradient(rows).values()), -2), expected)
    torch.testing.assert_close(grid.logit_gradient(u), expected * u.sigmoid() * (-u).sigmoid())


@SEEDED
@given(st.lists(formulas(), min_size=1, max_size=3), st.integers(2, 4))
def test_satisfiability_is_exact(lines, frames):
    def on_grid(texts):
        return Spec.parse("\n".join(texts)).on_grid(frames, SECONDS)

    grid = on_grid(map(format_formula, lines))
    rows = list(itertools.product((0, 1), repeat=frames))
    possible = any(grid.holds(dict(zip(NAMES, pair, strict=True))) for pair in itertools.product(rows, rows))
    assert grid.satisfiable() == possible
    assert all(0 <= window.first <= window.last < frames for window in grid.windows())
    if possible:
        assert grid.holds(grid.example())
        return
    assert grid.example() is None
    with pytest.raises(SpecError):
        grid.require_usable()
    clash = [line.source for line in grid.clash()]
    assert not on_grid(clash).satisfiable()
    assert all(
        on_grid(["true", *rest]).satisfiable() for rest in itertools.combinations(clash, len(clash) - 1)
    )


@SEEDED
@given(formulas(), seeds)
def test_treatments_of_unclear_are_ordered_and_optimistic_is_exact(formula, seed):
    grid, labels = grid_of(formula, 3), draw(seed, 3, lambda rng: rng.choice([0, 1, None]))
    options = [itertools.product(*[(0, 1) if x is None else (x,) for x in row]) for row in labels.values()]
    verdicts = [grid.holds(dict(zip(NAMES, rows, strict=True))) for rows in itertools.product(*options)]
    assert grid.verdict(labels, "optimistic") == any(verdicts)
    assert grid.verdict(labels, "absent") == verdicts[0]
    assert grid.verdict(labels, "conservative") <= all(verdicts)


PIECES = [*"()[],!&|#\"'=@%/:.-\n \\GFXU01½猫", "hold", "for", "let", "as", "2s", "->"]
PIECES += ["cat", "no", "then", "at", "appears", "from", "to"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14).map(" ".join))
def test_any_text_parses_or_raises_spec_error_with_a_place(text):
    try:
        spec = Spec.parse(text)
    except SpecError as error:
        assert error.line >= 1 and error.column >= 1
    else:
        with contextlib.suppress(SpecError):
            spec.on_grid(21, 5).require_usable()


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("dog U !dog", "F !dog", True),
        ("!G dog", "F !dog", True),
        ("G dog", "F dog", False),
        ("cat", "dog", False),
    ],
)
def test_equivalence(first, second, same):
    assert equivalent(Spec.parse(first).on_grid(9, 2), Spec.parse(second).on_grid(9, 2)) == same
