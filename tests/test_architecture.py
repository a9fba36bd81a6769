"""Imports run one way, and only the nodes know ComfyUI."""

import ast
import graphlib
from pathlib import Path

import pytest

from tsg_core.models import MODELS

ROOT = Path(__file__).parents[1]
BASE = {"errors", "files", "delimited", "devices", "patching", "logic", "language", "models"}
MAY_IMPORT = {
    "logic": {"errors"},
    "language": {"errors", "logic"},
    "models": BASE,
    "chain": BASE,
    "drafting": BASE | {"media", "checker"},
    "media": BASE,
    "editor": BASE | {"media", "chain"},
    "steering": BASE,
    "checker": BASE | {"media", "chain"},
    "takes": BASE | {"media", "chain", "checker"},
    "pipelines": BASE | {"media", "steering"},
    "testbed": BASE | {"media", "steering", "pipelines"},
    "cli": BASE | {"media", "steering", "pipelines", "testbed", "checker", "drafting", "editor", "chain"},
}
HOST = {"comfy", "comfy_execution", "comfy_extras", "folder_paths", "nodes", "server", "execution"}


def imports(folder):
    """Each (file, dotted name); the pack's own modules begin with `pack`."""
    for path in (ROOT / folder).rglob("*.py"):
        package = ["pack", *path.relative_to(ROOT).parts[:-1]]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else []
                module = node.module.split(".") if node.module else []
                yield from ((path, [*base, *module, alias.name]) for alias in node.names)


@pytest.mark.parametrize("package", [path.parent.name for path in ROOT.glob("tsg_core/*/__init__.py")])
def test_imports_run_one_way(package):
    used = {name[2] for _, name in imports(f"tsg_core/{package}") if name[:2] == ["pack", "tsg_core"]}
    assert used <= MAY_IMPORT[package] | {package}


def test_the_core_never_imports_comfyui():
    outside = [
        (p, n) for p, n in imports("tsg_core") if n[0] in HOST | {"comfy_api"} or n[:2] == ["pack", "nodes"]
    ]
    assert outside == []


def test_comfyui_internals_stay_in_the_host_folder():
    assert [
        (p.name, n) for p, n in imports("nodes") if n[0] in HOST and "host" not in p.relative_to(ROOT).parts
    ] == []


@pytest.mark.parametrize("folder", ["nodes", "tsg_core"])
def test_the_pack_imports_itself_relatively(folder):
    """Inside ComfyUI it is not on sys.path."""
    assert [(path, name) for path, name in imports(folder) if name[0] == "tsg_core"] == []


@pytest.mark.parametrize("folder", ["nodes", "tsg_core"])
def test_the_product_imports_nothing_from_the_laboratory(folder):
    assert [path.name for path, name in imports(folder) if "tsg_bench" in name] == []


def test_the_laboratory_imports_nothing_from_the_tests():
    assert [
        path.name for path, name in imports("tsg_bench") if name[0] in ("support", "tests", "pytest")
    ] == []


def test_comfyuis_side_imports_nothing_from_the_diffusers_adapter():
    assert [path.name for path, name in imports("nodes") if name[1:3] == ["tsg_core", "pipelines"]] == []


def test_the_step_stands_above_the_kernels():
    above = {"step", "run", "modes", "outcome", "ledger", "schedule"}
    found = [(path.name, name) for path, name in imports("tsg_core/steering/kernels") if name[0] == "pack"]
    assert [(file, name) for file, name in found if name[2] == "steering" and name[3] in above] == []


@pytest.mark.parametrize(
    "folder",
    [
        "tsg_core/logic",
        "tsg_core/language",
        "tsg_core/editor",
        "tsg_core/checker",
        "tsg_core/models",
        "tsg_core/steering",
    ],
)
def test_there_is_no_import_circle(folder):
    """Imports for type checking count too."""
    order = graphlib.TopologicalSorter()
    for path, name in imports(folder):
        module = ".".join(["pack", *path.relative_to(ROOT).with_suffix("").parts])
        order.add(module, ".".join(name), ".".join(name[:-1]))
    assert list(order.static_order())


@pytest.mark.parametrize("folder", ["nodes", "tsg_core"])
def test_no_code_compares_a_familys_name(folder):
    found = [
        f"{path.name}: {ast.unparse(node)}"
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in MODELS for part in ast.walk(node))
    ]
    assert found == []
