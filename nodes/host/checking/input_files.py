"""Files that a workflow names."""

import os
from pathlib import Path

import folder_paths

from ....tsg_core.errors import TSGError


def _inside_input(name: str) -> Path | None:
    """A shared workflow can name nothing outside ComfyUI's input folder."""
    folder = Path(os.path.abspath(folder_paths.get_input_directory()))
    path = Path(os.path.abspath(folder / name.strip().replace("\\", "/")))
    return path if path.is_relative_to(folder) else None


def input_folder(name: str) -> Path:
    folder = _inside_input(name)
    if not (folder and os.path.isdir(folder)):
        raise TSGError(
            f"There is no folder {name!r} in ComfyUI's input folder. Make it, and put your clips in it."
        )
    return folder


def input_file(name: str) -> Path:
    file = _inside_input(name)
    if not (file and os.path.isfile(file)):
        raise TSGError(
            f"There is no file {name!r} in ComfyUI's input folder. Copy it there and give its name."
        )
    return file
