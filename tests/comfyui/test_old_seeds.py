"""An old workflow with an old seed gives the same clip. The stored latents were sampled by commit b382673."""

from pathlib import Path

import pytest
from safetensors.torch import load_file
from support.comfy_graphs import close

pytestmark = pytest.mark.comfyui

STORED = Path(__file__).parents[1] / "vectors" / "first_release_clips.safetensors"
CASES = {
    "default": ({}, {"steps": 20}),
    "uni_pc": ({"layers": "1-"}, {"steps": 10, "sampler_name": "uni_pc"}),
    "cfg 1": ({"preset": "testbed-tuned"}, {"steps": 4, "cfg": 1.0}),
    "direct": ({"mode": "direct", "n_tsg": 5}, {"steps": 8}),
}


def sample(rig, name):
    model, clip, _ = rig.comfy.call("TSGDemoLoader")
    settings, sampling = CASES[name]
    return rig.sample(
        rig.patch(model, **settings),
        positive=rig.encode("a light that shows red, green and blue", "red then green then blue", 49, clip),
        negative=rig.comfy.one("CLIPTextEncode", clip=clip, text=""),
        latent_image=rig.empty(49, 256),
        **sampling,
    )


@pytest.mark.parametrize("name", CASES)
def test_an_old_seed_gives_the_same_clip(rig, name):
    assert close(sample(rig, name), load_file(STORED)[name], 1e-3)
