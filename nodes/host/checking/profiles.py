"""Where ComfyUI keeps profiles, and the clips to estimate them on. A workflow can name no others."""

from pathlib import Path

import folder_paths

from ....tsg_core.checker.video_qa.profile import HOW_TO_MAKE
from ....tsg_core.errors import TSGError

FOLDER = "tsg_profiles"


def saved_profiles() -> dict[str, Path]:
    """By file name: those in models/tsg_profiles, in extra_model_paths.yaml and in output/tsg_profiles."""
    extra = folder_paths.folder_names_and_paths.get(FOLDER, ([], None))[0]
    roots = [_output_folder(), *map(Path, extra), Path(folder_paths.models_dir, FOLDER)]
    return {file.name: file for root in roots for file in sorted(root.glob("[!.]*.json"))}


def profile_file(name: str) -> Path:
    if (file := saved_profiles().get(name)) is None:
        raise TSGError(f"There is no profile {name!r} in models/{FOLDER} or output/{FOLDER}. {HOW_TO_MAKE}")
    return file


def new_profile_file(model: str) -> Path:
    """A free name in the output folder, after the model's."""
    stem = "".join(c if c.isalnum() or c in "-._" else "_" for c in model.rpartition("/")[2])[:80].lstrip(".")
    taken = saved_profiles()
    names = (f"{stem}_{number:02}.json" for number in range(1, len(taken) + 2))
    return _output_folder() / next(name for name in names if name not in taken)


def _output_folder() -> Path:
    return Path(folder_paths.get_output_directory(), FOLDER)
