"""Finds transformers models in ComfyUI's folders and puts them under its memory management."""

from functools import partial
from pathlib import Path

import folder_paths
import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher

from ....tsg_core.checker.checkpoints import Checkpoint, Resident
from ....tsg_core.errors import TSGError
from ....tsg_core.models.checkpoint import HUB_ID

# Other packs keep their transformers models under models/LLM, and users should not need two copies.
_FOLDERS = ("vlm", "LLM")


def local_models() -> dict[str, Path]:
    """Model folders by name, up to two levels down, extra_model_paths.yaml included."""
    roots = [Path(folder_paths.models_dir, name) for name in _FOLDERS]
    for name in _FOLDERS:
        roots += map(Path, folder_paths.folder_names_and_paths.get(name, ([], None))[0])
    return {
        config.parent.relative_to(root).as_posix(): config.parent
        for root in reversed(roots)
        for pattern in ("*/config.json", "*/*/config.json")
        for config in sorted(root.glob(pattern))
    }


def find_checkpoint(name: str) -> Checkpoint:
    """A folder inside ComfyUI's model folders, or else a hub id. A shared workflow reaches nothing else."""
    name, local = name.strip().replace("\\", "/"), local_models()
    for known, folder in local.items():
        if name.rstrip("/") in (known, folder.as_posix()):
            return Checkpoint.find(folder)
    if not HUB_ID.fullmatch(name) or Path(name).exists():
        raise TSGError(
            f"Cannot find the model {name!r}. Give a Hugging Face id such as owner/name, or the name of a "
            "folder in ComfyUI's models/vlm. List other places under `vlm:` in extra_model_paths.yaml."
        )
    return Checkpoint.find(name)


def compute_device(choice: str) -> torch.device:
    return torch.device("cpu" if choice == "cpu" else model_management.get_torch_device())


class _Weights(torch.nn.Module):
    """ModelPatcher assigns to `device`, which is read-only on a transformers model."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model


def manage(resident: Resident) -> None:
    """Read the weights into main memory. ComfyUI moves them to the device for use, and evicts them later."""
    patcher = ModelPatcher(_Weights(resident.model), resident.device, torch.device("cpu"))
    # Not a method: without a reference cycle, the weights are freed as soon as the loader's output is.
    resident.bring_to_device = partial(_load, patcher)


def _load(patcher: ModelPatcher, working_memory: int) -> None:
    # transformers' layers cannot stream their weights as ComfyUI's do, so the model is loaded whole.
    model_management.load_models_gpu([patcher], memory_required=working_memory, force_full_load=True)
    if patcher.loaded_size() < patcher.model_size():  # --novram overrides force_full_load
        patcher.model.to(patcher.load_device)
