"""Files that a workflow names."""

import os
from pathlib import Path

import folder_paths

from ...tsg_core.errors import TSGError


def input_file(name: str) -> Path:
    """A file in ComfyUI's input folder. A shared workflow can name no other."""
    folder = Path(os.path.abspath(folder_paths.get_input_directory()))
    file = Path(os.path.abspath(folder / name.strip().replace("\\", "/")))
    if not (file.is_relative_to(folder) and os.path.isfile(file)):
        raise TSGError(
            f"There is no file {name!r} in ComfyUI's input folder. Copy it there and give its name."
        )
    return file
