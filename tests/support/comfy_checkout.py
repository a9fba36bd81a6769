"""Finds ComfyUI, and lays out a base directory with the pack installed in it."""

import os
import shutil
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
PACK = "ComfyUI-TSG"
TEST_NODES = Path(__file__).with_name("comfy_nodes")


def _is_checkout(path):
    return (path / "comfy" / "samplers.py").is_file()


def find_checkout():
    """COMFYUI_PATH, else the install that encloses the pack, else comfy-cli's default."""
    if named := os.environ.get("COMFYUI_PATH"):
        path = Path(named).expanduser().resolve()
        if not _is_checkout(path):
            raise RuntimeError(f"COMFYUI_PATH is {named}, which is not a ComfyUI checkout")
        return path
    return next(filter(_is_checkout, [REPO.parent.parent, Path.home() / "comfy" / "ComfyUI"]), None)


def install(base):
    """Put the pack and the test-only nodes into `base`/custom_nodes, and return that folder."""
    custom_nodes = base / "custom_nodes"
    for folder in (custom_nodes, base / "user", base / "input", base / "output"):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        (custom_nodes / PACK).symlink_to(REPO, target_is_directory=True)
    except OSError:  # Windows allows links only in developer mode.
        shutil.copytree(REPO, custom_nodes / PACK, ignore=shutil.ignore_patterns(".*", "node_modules"))
    for file in TEST_NODES.glob("*.py"):
        shutil.copy(file, custom_nodes / f"test_{file.name}")
    return custom_nodes
