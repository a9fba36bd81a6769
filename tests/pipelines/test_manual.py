"""Runs the examples of docs/commands.md on tiny checkpoints, and holds its table to the presets."""

import functools
import re
import runpy
from pathlib import Path

import diffusers
import pytest

from tsg_core.pipelines.presets import PRESETS

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def run(example, folder):
    (folder / "example.py").write_text(example, encoding="utf-8")
    return runpy.run_path(str(folder / "example.py"))


def test_the_add_tsg_example(tiny, tmp_path, monkeypatch, capsys):
    preset, pipeline = tiny("wan2.1-1.3b"), diffusers.WanPipeline
    offload = functools.partialmethod(pipeline.enable_model_cpu_offload, device="cpu")
    monkeypatch.setattr(pipeline, "enable_model_cpu_offload", offload)
    example = EXAMPLES[0].replace(f'"{PRESETS[preset.name].checkpoint}"', repr(preset.checkpoint))
    example = example.replace("6.0)", "6.0, width=16, height=16, num_inference_steps=2)")
    assert run(example, tmp_path)["video"].shape == (81, 16, 16, 3)
    assert 'cat = "cat"' in capsys.readouterr().out


def test_the_generator_example(tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "cogvideox-5b", tiny("cogvideox-5b"))
    names = run(EXAMPLES[1], tmp_path)
    clips = {names[arm].frames.numpy().tobytes() for arm in ("plain", "guided", "double_cfg", "tsg_only")}
    assert len(clips) == 4


@pytest.mark.parametrize(
    ("row", "fields"),
    [
        ("Checkpoint", ["checkpoint"]),
        ("Width x height", ["width", "height"]),
        ("Frames at fps", ["length", "fps"]),
        ("Steps", ["steps"]),
        ("CFG", ["cfg"]),
        ("dtype", ["dtype"]),
    ],
)
def test_the_table_gives_each_value_and_its_source(row, fields):
    cells = re.search(rf"^\| {row} \|(.*)\|$", PAGE, re.MULTILINE)[1].split("|")
    for cell, preset in zip(cells, PRESETS.values(), strict=True):
        for field in fields:
            assert str(getattr(preset, field)).removesuffix(".0") in cell.replace(",", " ").split()
            assert ("†" in cell) == (preset.sources[field] == "provider")
