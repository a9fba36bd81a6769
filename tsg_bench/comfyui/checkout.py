"""Finds ComfyUI and other people's packs, and lays out a base directory with our pack in it."""

import importlib
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from tsg_core.errors import TSGError

REPO = Path(__file__).resolve().parents[2]
PACK = "ComfyUI-TSG"


def _is_checkout(path: Path) -> bool:
    return (path / "comfy" / "samplers.py").is_file()


def find_checkout() -> Path | None:
    """COMFYUI_PATH, else the install that encloses the pack, else comfy-cli's default."""
    if named := os.environ.get("COMFYUI_PATH"):
        path = Path(named).expanduser().resolve()
        if not _is_checkout(path):
            raise TSGError(f"COMFYUI_PATH is {named}, which is not a ComfyUI checkout. Correct it.")
        return path
    return next(filter(_is_checkout, [REPO.parent.parent, Path.home() / "comfy" / "ComfyUI"]), None)


def find_pack(checkout: Path, pack: str) -> Path | None:
    return next(filter(Path.is_dir, (checkout / "custom_nodes" / pack, checkout.parent / pack)), None)


def import_from_pack(folder: Path, module: str) -> ModuleType:
    """One module of a pack. Its __init__.py is not run, since those change ComfyUI for good."""
    name, parts = f"other_{folder.name.replace('-', '_')}", module.split(".")
    for depth in range(len(parts)):
        key = ".".join([name, *parts[:depth]])
        sys.modules.setdefault(key, ModuleType(key)).__path__ = [str(folder.joinpath(*parts[:depth]))]
    return importlib.import_module(f"{name}.{module}")


def install(base: Path, node_files: Iterable[Path] = ()) -> Path:
    """Puts the pack and these files of nodes into `base`/custom_nodes, and returns that folder."""
    custom_nodes = base / "custom_nodes"
    for folder in (custom_nodes, base / "user", base / "input", base / "output"):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        (custom_nodes / PACK).symlink_to(REPO, target_is_directory=True)
    except OSError:  # Windows allows links only in developer mode.
        shutil.copytree(REPO, custom_nodes / PACK, ignore=shutil.ignore_patterns(".*", "node_modules"))
    for file in node_files:
        shutil.copy(file, custom_nodes / f"test_{file.name}")
    return custom_nodes
