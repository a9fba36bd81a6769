"""Where the loader looks for a checkpoint. A shared workflow cannot name a place outside ComfyUI's models."""

import logging
from pathlib import Path, PureWindowsPath

import folder_paths

from .....tsg_core.errors import TSGError
from .....tsg_core.models import COGVIDEOX
from .....tsg_core.models.checkpoint import HUB_ID, download, open_checkpoint


def _is_whole(folder: Path) -> bool:
    try:
        open_checkpoint(folder, COGVIDEOX.name)
    except TSGError as error:
        logging.warning("TSG: passing over %s. %s", folder, error)
        return False
    return True


def locate(name: str) -> Path:
    """The folder of that name under models/, or else the download of that hub id."""
    path = PureWindowsPath(name.strip())  # reads both kinds of slash, and drives
    if path.anchor or not path.parts or any(not part.strip(". ") for part in path.parts):
        raise TSGError(
            f"{name!r} is not a hub id or a folder under models/. "
            "Give THUDM/CogVideoX-2b, say, or diffusers/CogVideoX-2b."
        )
    models = Path(folder_paths.models_dir)
    homes = [*map(Path, folder_paths.get_folder_paths("diffusers")), models / "CogVideo"]
    in_model_folder = path.parts[0] in {*folder_paths.folder_names_and_paths, homes[-1].name}
    is_hub_id = HUB_ID.fullmatch(path.as_posix()) and not in_model_folder
    candidates = [root.joinpath(*path.parts) for root in (models, *homes)]
    if is_hub_id:  # A download keeps the last part of the id as its name.
        candidates += [home / path.name for home in homes]
    for folder in candidates:
        # Other packs download only some parts of a checkpoint, and those must not hide the hub's.
        if folder.is_dir() and (not is_hub_id or _is_whole(folder)):
            return folder
    if is_hub_id:
        return download(path.as_posix(), COGVIDEOX.name)
    raise TSGError(
        f"There is no folder {name} under {models}. Put the checkpoint's whole folder in models/diffusers "
        "and give its name, or give a hub id such as THUDM/CogVideoX-2b."
    )
