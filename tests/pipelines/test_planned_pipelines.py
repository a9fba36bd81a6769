"""Planned mode in diffusers' stock pipelines."""

import argparse

import pytest
import torch

from tsg_core.cli.generate import add_steering_arguments, settings_from
from tsg_core.pipelines.attach import add_tsg
from tsg_core.pipelines.presets import PRESETS
from tsg_core.steering.settings import Settings


@pytest.mark.parametrize(("name", "cfg"), [("wan2.1-1.3b", 1.0), ("wan2.2-a14b", 4.0), ("cogvideox-5b", 6.0)])
def test_planned_steers_every_step_and_adds_no_pass(stock, name, cfg):
    pipe, call = stock(name)
    rows = []
    for model in filter(None, (pipe.transformer, getattr(pipe, "transformer_2", None))):
        model.proj_out.register_forward_hook(lambda module, inputs, output: rows.append(len(output)))
    plain = call(guidance_scale=cfg)
    expected = sum(rows)
    with add_tsg(pipe, "dog throughout\nzebra appears", Settings(mode="planned")) as tsg:
        assert not torch.allclose(call(guidance_scale=cfg), plain, atol=1e-4)
    assert sum(rows) == 2 * expected
    assert 'in "a zebra sits" (hidden 0' in tsg.summary()
    assert "steered 4 steps" in tsg.summary()


def test_the_command_leaves_planned_mode_its_own_window_and_says_what_it_ignores(capsys):
    parser = argparse.ArgumentParser()
    add_steering_arguments(parser)
    args = parser.parse_args(["--mode", "planned", "--ramp", "0.5", "--preset", "testbed-tuned"])
    assert settings_from(args, PRESETS["wan2.1-1.3b"]) == Settings(mode="planned", ramp=0.5)
    assert "ignores the preset testbed-tuned" in capsys.readouterr().err
