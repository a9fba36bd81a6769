"""Random attention calls, and their float64 reference."""

import torch

from tsg_bench.explicit import ExplicitSteering
from tsg_core import Spec
from tsg_core.steering.binding import Binding
from tsg_core.steering.run import Steering
from tsg_core.steering.settings import Settings

SPEC = "hold[0, 1/2) (dog & !cat)\nhold[1/2, 1] (cat & !dog)"
TOKENS = {"dog": (1, 2), "cat": (2, 5, 7), "bird": (9,)}


def steering(
    spec=SPEC, frames=7, kind=Steering, layers=1, rule=None, record=True, tokens=TOKENS, settings=None
):
    grid = Spec.parse(spec).on_grid(frames=frames, seconds=3)
    return kind(grid, Binding(tokens), settings or Settings(), layers, rule, record)


def tensors(layout, clips=2, heads=3, frames=7, positions=10, text=24, real=11, dim=16, **to):
    """q, k, v with a host's strides. In the cross layout the text keys from `real` on are identical."""
    generator = torch.Generator().manual_seed(0)
    queries = frames * positions + (text if layout == "joint" else 0)
    keys = queries if layout == "joint" else text
    q, k, v = (torch.randn(clips, n, heads, dim, generator=generator) for n in (queries, keys, keys))
    if layout == "cross":
        k[:, real:], v[:, real:] = k[:, -1:].clone(), v[:, -1:].clone()
    return tuple(x.to(**to).transpose(1, 2) for x in (q, k, v))


def attend(run, layout, q, k, v, text=24, **keywords):
    with torch.inference_mode(), run.steered_pass():
        return (
            run.cross(0, q, k, v, **keywords)
            if layout == "cross"
            else run.joint(0, q, k, v, text, **keywords)
        )


def error(found, expected):
    return float((found.double() - expected.double()).norm() / expected.double().norm())


def check_against_reference(run, layout, q, k, v, tolerance, text=24):
    """The output and the recorded traces, against explicit attention and autograd in float64."""
    reference = ExplicitSteering(run.grid, run.binding, run.settings, 1, run.rule)
    expected = attend(reference, layout, q.double(), k.double(), v.double(), text)
    found = attend(run, layout, q, k, v, text)
    assert found.dtype == q.dtype
    assert error(found, expected) < tolerance
    # Steering must stand well clear of the tolerance, or the comparison above shows nothing.
    plain = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    assert error(plain, expected) > 2 * tolerance
    for name in ("before", "after", "bias"):
        assert error(getattr(run.traces(), name), getattr(reference.traces(), name)) < max(tolerance, 1e-6), (
            name
        )
