"""Start-up imports little, and Wan's users need not have diffusers."""

import subprocess
import sys

import pytest

from tsg_bench.comfyui.checkout import REPO

pytestmark = [pytest.mark.comfyui, pytest.mark.slow]

SCRIPT = """
import sys
from pathlib import Path

import pytest
from tsg_bench.comfyui.process import InProcess

sys.modules["diffusers"] = None  # as if it were not installed
comfy = InProcess(Path(sys.argv[1]), Path(sys.argv[2]))
late = ("tsg_core.steering.run", "tsg_core.editor.requests", "pysat")
assert [name for name in sys.modules if name.endswith(late)] == []
model, clip, _ = comfy.call("TSGDemoLoader")
spec = comfy.one("TSGTemporalSpec", text="red then blue", length=49, fps=16.0)
latent = comfy.one(
    "KSampler",
    model=comfy.one("TSGModelPatch", model=model, rho=1.0, eta=1.0, n_tsg=1),
    positive=comfy.one("TSGTextEncode", clip=clip, prompt="red and blue", spec=spec),
    negative=comfy.one("CLIPTextEncode", clip=clip, text=""),
    latent_image={"samples": sys.modules["torch"].zeros(1, 3, 13, 8, 8)},
    **{"seed": 0, "steps": 1, "cfg": 5.0, "sampler_name": "euler", "scheduler": "simple"},
)
assert comfy.module("nodes.host.sampling.runs").find(latent["samples"]).steered_steps == 1
with pytest.raises(ValueError, match="pip install diffusers"):
    comfy.call("TSGCogVideoXLoader", checkpoint="THUDM/CogVideoX-2b", weight_dtype="default", vae_tiling=True)
"""


def test_wan_is_steered_without_diffusers_and_the_loader_asks_for_it(comfy_checkout, tmp_path):
    command = [sys.executable, "-c", SCRIPT, comfy_checkout, tmp_path]
    done = subprocess.run(command, cwd=REPO / "tests", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
