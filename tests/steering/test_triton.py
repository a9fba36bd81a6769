"""What can be checked of the Triton path without a card. tests/cuda checks the compiled kernels."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.steering import check_against_reference, steering, tensors
from torch.nn.functional import logsigmoid

from tsg_core import Spec
from tsg_core.logic.templates import TEMPLATES
from tsg_core.steering.kernels import accelerated
from tsg_core.steering.kernels.terms import TermTable

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
INTERPRETED = """
import torch
from support.steering import check_against_reference, steering, tensors
from tsg_core.steering.kernels import accelerated

accelerated._runs_on = lambda device: True
for layout, spec in [("cross", "cat appears between 1s and 2s\\nF bird & G dog"), ("joint", "dog then cat")]:
    run = steering(spec, frames=7)
    check_against_reference(run, layout, *tensors(layout, heads=2, clips=1, dtype=torch.float16), 1e-3)
    assert run.used_triton
"""


@pytest.mark.parametrize(
    "text",
    [
        *(template.text(["a", "b", "c"][: len(template.roles)]) for template in TEMPLATES),
        "a appears between 2s and 3s\nb leaves at 3s",
        "a or b sometime after 2.5s\nno c before 2s",
        "G (a | b) & F (true | !a) & X X b",
        "!(a U[1s, 3s] b)",
        "a then b then c",
    ],
)
@pytest.mark.parametrize("frames", [13, 21, 31])
def test_the_multiplied_out_score_is_the_score(text, frames):
    grid = Spec.parse(text).on_grid(frames, 5)
    concepts = grid.concepts
    table = TermTable.build(grid, CPU)
    u = torch.randn(len(concepts), frames, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    counts = table.counts[:, :, : len(concepts), :frames]
    terms = (counts * logsigmoid(torch.stack([u, -u]))).sum(dim=(1, 2, 3))
    score = sum(group.logsumexp(0) for group in terms.tensor_split(table.ends[:-1].tolist()))
    torch.testing.assert_close(score, grid.score(dict(zip(concepts, u.sigmoid(), strict=True))))


@pytest.mark.parametrize(("text", "frames"), [("F G (a | b)", 21), ("a & false", 21), ("G a", 2000)])
def test_a_spec_too_large_or_with_no_finite_score_has_no_table(text, frames):
    assert TermTable.build(Spec.parse(text).on_grid(frames, 5), CPU) is None


@pytest.mark.skipif(importlib.util.find_spec("triton") is None, reason="needs Triton")
def test_the_kernels_in_triton_s_interpreter():
    # Triton reads this variable as it is imported, hence another process.
    tests = Path(__file__).parents[1]
    environment = os.environ | {
        "TRITON_INTERPRET": "1",
        "PYTHONPATH": os.pathsep.join(map(str, [tests, tests.parent])),
    }
    environment.pop("TSG_TRITON", None)
    done = subprocess.run(
        [sys.executable, "-c", INTERPRETED], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("layout", ["cross", "joint"])
@pytest.mark.parametrize("fault", ["no compiler", "disagree"])
def test_a_kernel_that_fails_or_is_wrong_gives_way_to_pytorch(layout, fault, monkeypatch, caplog):
    def launch(self, launch, out, bias, traces):
        if fault == "no compiler":
            raise OSError(fault)
        for result in (out, traces):
            if result is not None:
                result.zero_()

    monkeypatch.delenv("TSG_TRITON", raising=False)
    monkeypatch.setattr(accelerated, "_runs_on", lambda device: True)
    monkeypatch.setattr(accelerated.TritonAttention, "_launch", launch)
    run = steering()
    check_against_reference(run, layout, *tensors(layout, dtype=torch.float16), 1e-3)
    assert not run.used_triton
    assert caplog.text.count(fault) == 1
