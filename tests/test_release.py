"""What users stored or wrote against a release keeps working. The fixtures are never edited."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.semantics import stored_formulas

from tsg_core import Spec
from tsg_core.cli import load_command

ROOT = Path(__file__).parents[1]
FROZEN = ROOT / "tests/fixtures"
RELEASES = ("v1", "v2")
WORKFLOWS = sorted((path.parts[-3], path.name) for path in FROZEN.glob("*/workflows/*.json"))


def frozen(name, release="v1"):
    return json.loads((FROZEN / release / name).read_text(encoding="utf-8"))


def signature(schema):
    """Names and types, in the order that saved workflows depend on."""
    inputs = [
        [name, kind if isinstance(kind := schema["input"][section][name][0], str) else "COMBO"]
        for section in ("required", "optional")
        for name in schema["input_order"].get(section, ())
    ]
    return {
        "inputs": inputs,
        "outputs": [list(o) for o in zip(schema["output_name"], schema["output"], strict=True)],
    }


def arguments(command):
    parser = argparse.ArgumentParser()
    load_command(command).add_arguments(parser)
    return [name for action in parser._actions for name in action.option_strings or [action.dest]]


@pytest.fixture(scope="module")
def schemas(comfy_server):
    return comfy_server.get("/object_info")


@pytest.mark.parametrize("case", frozen("specs.json"), ids=lambda case: case["text"][:40])
def test_specs_keep_their_meaning(case):
    spec = Spec.parse(case["text"])
    grid = spec.on_grid(21, 5)
    assert stored_formulas(grid) == case["formulas"]
    assert grid.holds({name: list(map(int, row)) for name, row in case["satisfied_by"].items()})


@pytest.mark.parametrize(
    ("command", "names"), [item for release in RELEASES for item in frozen("commands.json", release).items()]
)
def test_commands_keep_their_arguments(command, names):
    assert set(names) <= set(arguments(command))


@pytest.mark.comfyui
@pytest.mark.parametrize("release", RELEASES)
def test_nodes_only_append_inputs_and_outputs(schemas, release):
    for node, then in frozen("nodes.json", release).items():
        now = signature(schemas[node])
        assert {part: now[part][: len(then[part])] for part in then} == then, node


@pytest.mark.comfyui
@pytest.mark.parametrize(("release", "name"), WORKFLOWS)
def test_workflows_still_fit_the_nodes(release, name, schemas):
    graph, canvas = frozen(f"workflows/api/{name}", release), frozen(f"workflows/{name}", release)
    ours = [node for node in canvas["nodes"] if node["type"].startswith("TSG")]
    assert ours
    for node in ours:
        schema, given = schemas[node["type"]], graph[str(node["id"])]["inputs"]
        inputs = signature(schema)["inputs"]
        assert set(schema["input"].get("required", ())) <= set(given) <= {name for name, _ in inputs}
        # A canvas stores its values by position.
        declared = {**schema["input"].get("required", {}), **schema["input"].get("optional", {})}
        widgets = [
            name
            for name, kind in inputs
            if kind in ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")
            and not declared[name][1].get("forceInput")
        ]
        stored = dict(zip(widgets, node.get("widgets_values", ()), strict=False))
        typed = {name: value for name, value in given.items() if not isinstance(value, list)}
        assert typed.items() <= stored.items()


@pytest.mark.comfyui
def test_the_frozen_demo_still_meets_its_spec(comfy_server):
    outputs = comfy_server.run(frozen("workflows/api/demo.json")).outputs
    assert [shown["satisfied"] for shown in outputs.values() if "satisfied" in shown] == [[True]]


@pytest.mark.comfyui
def test_requirements_add_only_what_comfyui_lacks(comfy_checkout):
    from packaging.requirements import Requirement

    def names(folder):
        lines = (folder / "requirements.txt").read_text(encoding="utf-8").splitlines()
        return {Requirement(line).name.lower() for line in lines if line.strip() and line[0] != "#"}

    assert names(ROOT) and not names(ROOT) & (names(comfy_checkout) | {"torch"})


def test_a_missing_solver_is_named_with_its_install_command(tmp_path):
    (tmp_path / "spec").write_text("dog throughout", encoding="utf-8")
    code = "import sys; sys.modules['pysat'] = None; from tsg_core.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "lint", tmp_path / "spec"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install python-sat" in done.stderr
