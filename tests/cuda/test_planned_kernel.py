"""Planned mode in half precision on a CUDA card, against float64 on the CPU."""

import pytest
import torch
from support.steering import SPEC, TOKENS, attend, error, tensors

from tsg_core import Spec
from tsg_core.steering.binding import Binding
from tsg_core.steering.planned import PlannedSteering
from tsg_core.steering.settings import Settings

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")]


@pytest.mark.parametrize("layout", ["cross", "joint"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 2e-3), (torch.bfloat16, 1e-2)])
@pytest.mark.parametrize(("clips", "heads"), [(1, ""), (2, "1-")])
def test_planned_attention(layout, dtype, tolerance, clips, heads, monkeypatch):
    # Rounding must not change the number of copies.
    monkeypatch.setattr(
        "tsg_core.steering.planned.boost_for", lambda *a, copying, **k: 1.0 if copying else 0.3
    )

    def run(q, k, v):
        settings = Settings(mode="planned", heads=heads)
        steering = PlannedSteering(Spec.parse(SPEC).on_grid(7, 3), Binding(TOKENS), settings, 1)
        return attend(steering, layout, q, k, v).cpu()

    qkv = tensors(layout, clips=clips, positions=170, dim=128, device="cuda", dtype=dtype)
    assert error(run(*qkv), run(*(x.cpu().double() for x in qkv))) < tolerance
