import cProfile
import json
import math
import pstats

import pytest
from support.oversized import OVERSIZED

from tsg_core import Spec, SpecError
from tsg_core.cli import main
from tsg_core.language.limits import MAX_NESTING
from tsg_core.language.read_back import read_back
from tsg_core.logic.planner import Planner
from tsg_core.models import TimedSpec
from tsg_core.models.families import MINIMAX_H3


@pytest.mark.parametrize(("text", "says"), OVERSIZED.values(), ids=OVERSIZED)
def test_refused_in_python_and_by_the_command(text, says, tmp_path, capsys):
    with pytest.raises(SpecError, match=says):
        Spec.parse(text).on_grid(21, 5).require_usable()
    (tmp_path / "spec").write_text(text, encoding="utf-8")
    assert main(["lint", str(tmp_path / "spec"), "--json"]) == 2
    assert says in json.loads(capsys.readouterr().out)["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("frames", "seconds"),
    [(1, 5), (-3, 5), (10**9, 5), (2.5, 5), ("21", 5), (21, 0), (21, math.nan), (21, math.inf), (21, None)],
)
def test_impossible_grids(frames, seconds):
    with pytest.raises(SpecError):
        Spec.parse("G dog").on_grid(frames, seconds)


@pytest.mark.parametrize(("length", "fps"), [(1, 16), (81, 0), (81, math.nan), (10**9, 16)])
def test_impossible_videos(length, fps):
    with pytest.raises(SpecError):
        TimedSpec(Spec.parse("G dog"), length, fps)


def test_the_deepest_spec_works_throughout():
    text = "(a | b & " * MAX_NESTING + "a" + ") U b" * MAX_NESTING
    grid = Spec.parse(text).on_grid(5, 5)
    assert grid.holds(grid.example())
    assert read_back(grid.spec.requirements[0])


def test_twenty_lines_on_257_frames_are_well_inside():
    lines = [f"c{i} appears between 2s and 9s\nhold[1/2, 1] (c{i} & !d{i})" for i in range(10)]
    assert Spec.parse("\n".join(lines)).on_grid(257, 16).diagnostics() == []


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (" followed by ".join(f"thing{n}" for n in range(8)), 60),
        (" then ".join(f"thing{n}" for n in range(8)), 60),
        ("\n".join(f"{2.8 * n:.1f}-{2.8 * (n + 1):.1f}s: thing {n} moves" for n in range(64)), 180),
    ],
    ids=["followed by", "then", "sentences"],
)
def test_long_videos_are_inside_the_limits_and_get_even_plans(text, seconds):
    grid = TimedSpec(Spec.parse(text), 24 * seconds + 1, 24, MINIMAX_H3).grid()
    grid.require_usable()
    shown = [row.count(True) for row in Planner(grid).options[0].rows.values()]
    assert min(shown) > 0.75 * max(shown)


def _calls(text):
    """The work that parsing takes, counted in function calls so that the machine's load does not matter."""
    profile = cProfile.Profile()
    profile.runcall(Spec.read, text)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    "line",
    [
        "the red car enters at 2s and exits at 3s",
        "0-2s: a dog, (and) 'more'",
        "day until 3s then night",
        "a b c",
    ],
)
def test_parsing_is_linear_in_the_text(line):
    Spec.read(line)
    assert _calls(f"{line}\n" * 60) < 11 * _calls(f"{line}\n" * 6)
