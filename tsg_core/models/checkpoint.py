"""Finds a checkpoint in diffusers' published layout, and checks that it is whole before anything loads."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import TSGError, require
from ..files import read_text

INDEX = "model_index.json"
_PIPELINES = {"wan": "WanPipeline", "cogvideox": "CogVideoXPipeline"}
_IMAGE_PIPELINES = {"wan": "WanImageToVideoPipeline"}
_CLASSES = {
    "wan": {"transformer": "WanTransformer3DModel", "vae": "AutoencoderKLWan"},
    "cogvideox": {"transformer": "CogVideoXTransformer3DModel", "vae": "AutoencoderKLCogVideoX"},
}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# Weights, configs and vocabularies only: never pickles or code.
HUB_FILES = [INDEX, "*/*.json", "*/*.safetensors", "tokenizer/spiece.model"]
_AGAIN = "Download the whole checkpoint again."


def _read_json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise TSGError(f"The checkpoint is incomplete: {path} is missing. {_AGAIN}")
    try:
        data = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise TSGError(f"{path} is not valid JSON ({error}). {_AGAIN}") from error
    if not isinstance(data, dict):
        raise TSGError(f"{path} does not hold a JSON object. {_AGAIN}")
    return data


def _check_weights(path: Path) -> None:
    if not path.is_file():
        raise TSGError(
            f"The checkpoint is incomplete: {path} is missing. Only safetensors files are read. {_AGAIN}"
        )
    safetensors = require("safetensors", "Loading a checkpoint")
    try:
        with safetensors.safe_open(path, "numpy"):
            pass
    except safetensors.SafetensorError as error:
        raise TSGError(f"{path} is cut short, or is a Git LFS pointer ({error}). {_AGAIN}") from error


def _check_pipeline(index_file: Path, family: str, name: object, from_image: bool) -> dict[str, Any]:
    index = _read_json(index_file)
    needs_image = family in _IMAGE_PIPELINES and index.get("_class_name") == _IMAGE_PIPELINES[family]
    if from_image and not (needs_image or index.get("expand_timesteps")):  # Wan 2.2 5B takes either
        raise TSGError(
            f"{name} cannot start from an image. Use wan2.2-5b, wan2.2-a14b or one of Wan's image-to-video "
            "checkpoints."
        )
    if from_image and needs_image:
        return index
    if index.get("_class_name") != _PIPELINES[family]:
        raise TSGError(
            f"{name} holds a {index.get('_class_name', 'pipeline of unknown class')}, not a "
            f"{_PIPELINES[family]}. Choose a text-to-video checkpoint of that architecture."
        )
    return index


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    family: str
    index: dict[str, Any]

    @property
    def classes(self) -> dict[str, str]:
        return _CLASSES[self.family]

    @property
    def transformers(self) -> list[str]:
        second = self.index.get("transformer_2")
        return (
            ["transformer", "transformer_2"] if isinstance(second, list) and any(second) else ["transformer"]
        )

    def config(self, part: str) -> dict[str, Any]:
        return _read_json(
            self.folder / part / ("scheduler_config.json" if part == "scheduler" else "config.json")
        )

    def weight_files(self, part: str) -> list[Path]:
        name = "model.safetensors" if part == "text_encoder" else "diffusion_pytorch_model.safetensors"
        folder = self.folder / part
        index = folder / f"{name}.index.json"
        if not index.is_file():
            return [folder / name]
        shards = _read_json(index).get("weight_map")
        names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
        if not names or any(Path(name).name != name or not name.endswith(".safetensors") for name in names):
            raise TSGError(f"{index} does not list safetensors files of its own folder. {_AGAIN}")
        return [folder / name for name in names]

    def check(self) -> None:
        self.config("scheduler")
        boundary = self.index.get("boundary_ratio")
        if len(self.transformers) > 1 and not (isinstance(boundary, int | float) and 0 <= boundary <= 1):
            raise TSGError(
                f"{self.folder / INDEX} has two transformers, so its boundary_ratio must be from 0 to 1, "
                f"not {boundary}. {_AGAIN}"
            )
        for part in (*self.transformers, "vae", "text_encoder"):
            found = self.config(part).get("_class_name")
            expected = self.classes.get(part.removesuffix("_2"), found)
            if found != expected:
                raise TSGError(f"{self.folder / part} holds a {found}, not a {expected}. {_AGAIN}")
            for path in self.weight_files(part):
                _check_weights(path)
        tokenizer = self.folder / "tokenizer"
        if not any((tokenizer / name).is_file() for name in ("tokenizer.json", "spiece.model")):
            raise TSGError(f"The checkpoint is incomplete: {tokenizer} has no vocabulary. {_AGAIN}")


def download(hub_id: str, family: str, from_image: bool = False) -> Path:
    hub = require("huggingface_hub", "Downloading a checkpoint")
    try:
        # The index comes first, so that another architecture costs no gigabytes.
        _check_pipeline(Path(hub.hf_hub_download(hub_id, INDEX)), family, hub_id, from_image)
        return Path(hub.snapshot_download(hub_id, allow_patterns=HUB_FILES))
    except TSGError:
        raise
    except Exception as error:  # the hub's HTTP library, and so its errors, differ between versions
        raise TSGError(
            f"{hub_id} is not a folder, and could not be fetched from the Hugging Face hub ({error}). "
            "Check the name and the connection, or download it yourself and give its folder."
        ) from error


def open_checkpoint(source: str | Path, family: str, from_image: bool = False) -> Checkpoint:
    """`source` is a folder, or a hub id to download into the Hugging Face cache."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        if folder.exists() or not (isinstance(source, str) and HUB_ID.fullmatch(source)):
            raise TSGError(f"{source} is not a folder or a hub id. Give the folder that holds {INDEX}.")
        folder = download(source, family, from_image)
    if not (folder / INDEX).is_file():
        raise TSGError(
            f"{folder} has no {INDEX}. Give the top folder of a whole checkpoint in diffusers' layout."
        )
    checkpoint = Checkpoint(folder, family, _check_pipeline(folder / INDEX, family, source, from_image))
    checkpoint.check()
    return checkpoint
