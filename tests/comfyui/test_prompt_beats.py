"""A timed prompt through the queue: the sampler, the checker and the chain see the same beats."""

import json
from pathlib import Path

import pytest
from support.comfy_server import inputs_of

from tsg_core.cli import main

pytestmark = pytest.mark.comfyui

DEMO = Path(__file__).parents[2] / "workflows/api/demo.json"
LIGHTS = "Shot 1 (0-1s): a red light\nShot 2 (1-2s): a green light\nShot 3 (2-3s): a blue light"


def demo(text, prompt=None):
    graph = json.loads(DEMO.read_text(encoding="utf-8"))
    ((key, spec),) = [(key, node) for key, node in graph.items() if node["class_type"] == "TSGTemporalSpec"]
    spec["inputs"] |= {"text": text, "prompt": prompt or ""}
    inputs_of(graph, "TSGTextEncode")[0]["prompt"] = [key, 3] if prompt else ""
    return graph


def verdict(job):
    (check,) = [output for output in job.outputs.values() if "satisfied" in output]
    return check["text"][0]


@pytest.mark.parametrize(
    ("text", "prompt", "says"),
    [
        ("", LIGHTS, "Beat 3 holds"),
        ("", "a red light | a green light | a blue light", "The prompt holds"),
        ("0-1s: a red light\n1-3s: a blue light", None, "Line 2 holds"),
    ],
)
def test_the_demo_obeys_beats(comfy_server, text, prompt, says):
    found = verdict(comfy_server.run(demo(text, prompt)))
    assert found.startswith("Satisfied")
    assert says in found


def test_the_command_checks_a_saved_clip_against_its_prompt(comfy_server, tmp_path, capsys):
    graph = demo("", LIGHTS)
    inputs_of(graph, "SaveVideo")[0]["filename_prefix"] = "beats"
    comfy_server.run(graph)
    (clip,) = (comfy_server.base / "output").glob("beats*")
    for prompt, status in ((LIGHTS, 0), (LIGHTS.replace("red", "yellow"), 1)):
        (file := tmp_path / "prompt.txt").write_text(prompt)
        assert main(["check", str(clip), "--prompt-file", str(file), "--pixel-rule"]) == status
    assert "Beat 1 fails" in capsys.readouterr().out


def test_each_clip_of_a_chain_is_steered_by_its_own_beats(rig):
    prompt = "A park.\n0-1s: a dog runs\n1-2s: a cat sits"
    spec = rig.comfy.one("TSGTemporalSpec", text="", prompt=prompt, length=33, fps=16.0)
    chain = rig.comfy.one("TSGChain", spec=spec, clip_length=17, overlap=1, choice=0)
    for number, wanted in ((1, "a dog runs"), (2, "a cat sits")):
        part = rig.comfy.one("TSGChainClip", spec=chain, clip=number)
        bound = rig.comfy.one("TSGTextEncode", clip=rig.clip, prompt=prompt, spec=part)[0][1]["tsg"]
        shown = {w.concept for w in bound.spec.grid().windows() if w.present and w.last > 0}
        assert (shown, set(bound.binding.tokens)) == ({wanted}, {"a dog runs", "a cat sits"})
