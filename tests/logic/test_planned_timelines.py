import itertools
import random

import pytest

from tsg_core import Spec
from tsg_core.errors import SpecError
from tsg_core.logic.planner import Planner
from tsg_core.logic.templates import TEMPLATES

MARKS = {True: "#", False: "_", None: "."}


def planner(text, frames=13):
    return Planner(Spec.parse(text).on_grid(frames, 3))


def drawn(plan):
    return " ".join("".join(MARKS[wish] for wish in row) for row in plan.rows.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a then b", "######_______ ______#######"),
        ("a appears at 1.5s", "______#######"),
        ("a leaves between 1s and 2s", "######_______"),
        ("a appears\nno a before 1.5s", "_________####"),
        ("a appears at 1s and leaves at 2s", "____####_____"),
        ("a from 1s to 2s", "....#####...."),
        ("a twice", "####____#####"),
        ("no a throughout\nb appears", "_____________ _______######"),
        ("(a & !b & !c) U ((b & !a & !c) U G (c & !a & !b))", "####_________ ____####_____ ________#####"),
    ],
)
def test_runs_are_long_and_changes_lie_mid_window(text, expected):
    assert drawn(planner(text).options[0]) == expected


@pytest.mark.parametrize("text", ["G !(a & b)", "no a sometime", "G (a -> F[0, 1s] b)"])
def test_no_concept_is_hidden_throughout_without_need(text):
    for plan in planner(text).options:
        assert all(sum(wish is not False for wish in row) >= 4 for row in plan.rows.values())


def test_an_either_or_follows_the_lean_and_hides_the_other_side():
    either = planner("G[2/3, 1] (a & !b) | G[2/3, 1] (b & !a)")
    rising, flat = [frame - 6.0 for frame in range(13)], [0.0] * 13
    assert drawn(either.choose({"a": rising, "b": flat})) == "........##### _____________"
    assert drawn(either.choose({"a": flat, "b": rising})) == "_____________ ........#####"
    assert drawn(either.settled) == "............. ............."


def test_a_change_follows_the_lean_within_the_middle_of_its_window():
    window = planner("a appears between 0.5s and 2.5s")
    assert drawn(window.choose({"a": [1.0] * 13})) == "____#########"
    assert drawn(window.choose({"a": [-1.0] * 13})) == "________#####"
    assert drawn(window.settled) == "____....#####"
    assert not planner("a then b").has_choice


def test_an_impossible_spec_has_no_plan():
    with pytest.raises(SpecError, match="No video can meet"):
        planner("G a & F !a")


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "!a", "!b"])
    left, right = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    when = rng.choice(["", "[0, 1s]", "[1s, 2s]"])
    unary = [f"{operator}({left})" for operator in (f"G{when} ", f"F{when} ", f"hold{when} ", "X ", "!")]
    return rng.choice(unary + [f"({left}) {operator} ({right})" for operator in ("&", "|", "->", f"U{when}")])


def test_every_satisfiable_spec_has_plans_that_meet_it_whatever_is_free():
    rng = random.Random(0)
    texts = [template.text("abc"[: len(template.roles)]) for template in TEMPLATES]
    texts += ["G (a | b) & F !a & F !b", *(random_formula(rng, 4) for _ in range(150))]
    grids = [grid for text in texts if (grid := Spec.parse(text).on_grid(13, 3)).satisfiable()]
    assert len(grids) > 100
    for grid in grids:
        found = Planner(grid)
        lean = {name: [rng.gauss(0, 1) for _ in range(13)] for name in grid.concepts}
        chosen = found.choose(lean)
        for plan in itertools.chain(found.options, [chosen]):
            assert grid.verdict(plan.rows, "conservative"), grid.spec.text


def test_a_long_spec_with_many_choices_is_planned():
    text = "\n".join(f"G[{i}/12, {i + 1}/12) (a{i} & !b{i}) | G[{i}/12, {i + 1}/12) b{i}" for i in range(12))
    grid = Spec.parse(text).on_grid(61, 15)
    assert grid.verdict(Planner(grid).options[0].rows, "conservative")


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("cat only twice", "###___###"),
        ("cat appears then leaves", "___###___"),
        ("cat leaves and returns", "###___###"),
    ],
)
def test_visits_with_no_time_are_even(text, row):
    assert Planner(Spec.parse(text).on_grid(9, 4)).options[0].rows["cat"] == tuple(
        mark == "#" for mark in row
    )
