"""Expected values computed by brute force from the paper's definitions."""

import json
import math
from pathlib import Path

import pytest
import torch

from tsg_core import Spec


def cases(name):
    lines = (Path(__file__).parents[1] / "vectors" / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def grid_of(case):
    return Spec.parse(case["spec"]).on_grid(frames=case["frames"], seconds=case["seconds"])


@pytest.mark.parametrize("case", cases("boolean.jsonl"), ids=lambda case: case["spec"])
def test_verdict(case):
    assert grid_of(case).holds(case["labels"]) is case["holds"]


@pytest.mark.parametrize("case", cases("score.jsonl"), ids=lambda case: case["spec"])
def test_score_and_gradient(case):
    grid = grid_of(case)
    p = {name: torch.tensor(row, dtype=torch.float64) for name, row in case["p"].items()}
    expected = -math.inf if case["score"] is None else case["score"]
    assert grid.score(p).item() == pytest.approx(expected, abs=1e-9)
    for name, row in grid.gradient(p).items():
        expected = case["gradient"][name] if case["gradient"] else [0] * case["frames"]
        assert row.tolist() == pytest.approx(expected, abs=1e-9)
