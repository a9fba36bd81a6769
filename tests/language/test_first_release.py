"""A text that the first release read rightly keeps its verdicts and its score."""

import json
from pathlib import Path

import pytest
import torch

from tsg_core import Spec
from tsg_core.logic.formula import Not

FROZEN = json.loads((Path(__file__).parents[1] / "fixtures/v2/first_release_specs.json").read_bytes())
# The changelog has these: a unit covers both ends of a range, `at the start` is half a second, and no phase
# asks for what another phase denies.
MISREAD = ("end leave from 1..1 min", "( twice ) sometime at the start")


@pytest.mark.parametrize("case", FROZEN["cases"], ids=lambda case: case["text"])
def test_verdicts_and_scores_that_the_first_release_computed(case):
    spec = Spec.parse(case["text"])
    phases = [part for line in spec.requirements if line.shape == "phases" for part in line.plain.subjects]
    if case["text"] in MISREAD or any(isinstance(phase, Not) for phase in phases):
        return
    grid = spec.on_grid(FROZEN["frames"], FROZEN["seconds"]).without_order  # which `then` has gained since
    p = dict(zip(spec.concepts, torch.tensor(FROZEN["p"], dtype=torch.float64), strict=False))
    assert grid.score(p).item() == pytest.approx(case["score"])
    for clip, holds in case["clips"].items():
        rows = [[int(frame) for frame in row] for row in clip.split()]
        assert grid.holds(dict(zip(spec.concepts, rows, strict=True))) == holds
