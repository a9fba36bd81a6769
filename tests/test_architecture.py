"""Imports run one way, and only the nodes know ComfyUI."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASE = {"errors", "files", "delimited", "devices", "patching", "logic", "models"}
MAY_IMPORT = {
    "logic": {"errors"},
    "models": BASE,
    "drafting": BASE | {"media", "checker"},
    "media": BASE,
    "editor": BASE | {"media"},
    "steering": BASE,
    "checker": BASE | {"media"},
    "pipelines": BASE | {"media", "steering"},
    "testbed": BASE | {"media", "steering", "pipelines"},
    "bench": BASE | {"media", "steering", "pipelines", "testbed", "checker", "drafting", "editor"},
    "cli": BASE | {"media", "steering", "pipelines", "testbed", "checker", "drafting", "editor", "bench"},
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
