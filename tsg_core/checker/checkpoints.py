"""Finds and loads transformers checkpoints without ever running code or pickles that come with them."""

import contextlib
import copy
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ..errors import TSGError, require
from .vlm import DEFAULT_MODEL

# Beside the weights: for one frame and its questions, and for the 4,000 tokens of a whole clip.
FRAME_MEMORY = 1 << 30
VIDEO_MEMORY = 3 << 30
# Earlier releases do not know the arguments that load a model. Qwen3-VL needs 4.57.
_OLDEST_TRANSFORMERS = (4, 56)
_UPDATE = 'python -m pip install --upgrade "transformers>=4.57"'


@dataclass(frozen=True)
class Checkpoint:
    """A hub id or folder whose configuration has been read. The weights have not."""

    source: str
    config: Any

    @classmethod
    def find(cls, source: str | Path) -> "Checkpoint":
        transformers = require("transformers", "Loading a model")
        if tuple(map(int, re.findall(r"\d+", transformers.__version__)[:2])) < _OLDEST_TRANSFORMERS:
            raise TSGError(
                f"transformers {transformers.__version__} is too old to load {source}. Another node pack may "
                f"have installed it. Update it in the same Python, and restart: {_UPDATE}"
            )
        folder = Path(source).expanduser()
        source = str(folder) if str(source).strip() and folder.exists() else str(source).strip()
        if Path(source).is_file():
            raise TSGError(f"{source} is a file. Give the folder that holds config.json and the weights.")
        if source and folder.is_dir() and not (folder / "config.json").is_file():
            raise TSGError(
                f"{source} has no config.json, so it is not a transformers model. Check the folder."
            )
        try:
            return cls(source, transformers.AutoConfig.from_pretrained(source, trust_remote_code=False))
        except (ValueError, KeyError, TypeError) as error:
            if not source or "repo id" in str(error).lower():
                raise _not_found(source, error) from error
            raise TSGError(
                f"{source} is not a model that transformers {transformers.__version__} can run by itself: "
                f"{_first_line(error)} Choose another model, or update: {_UPDATE}"
            ) from error
        except OSError as error:
            raise _not_found(source, error) from error

    @property
    def identity(self) -> str:
        """Changes whenever the weights may have, so that stored labels never outlive their model."""
        folder = Path(self.source)
        if not folder.is_dir():
            cached = require("transformers.utils", "Loading a model").cached_file(self.source, "config.json")
            return f"{self.source}@{Path(cached).parent.name}"
        files = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(folder.glob("*.*"))]
        return hashlib.sha256(repr((str(folder.resolve()), files)).encode()).hexdigest()

    def model_class(self, mapping: str) -> Any:
        """The class that one of transformers' MODEL_FOR_... tables names for it, or None."""
        table = getattr(require("transformers", "Loading a model"), mapping)
        return table[type(self.config)] if type(self.config) in table else None  # noqa: SIM401

    def weight_bytes(self, model_class: Any, dtype: torch.dtype) -> int | None:
        """From the configuration alone. None if that does not give it, as for quantised weights."""
        if getattr(self.config, "quantization_config", None):
            return None
        try:
            with torch.device("meta"):
                model = model_class(copy.deepcopy(self.config))
            model.tie_weights()
        except (RuntimeError, NotImplementedError):  # a few models read a tensor's values as they are built
            return None
        return int(sum(parameter.numel() for parameter in model.parameters()) * dtype.itemsize)

    def load_model(self, model_class: Any, dtype: torch.dtype, attention: str = "sdpa") -> Any:
        # Naming the attention keeps a configuration from choosing a kernel to download.
        attention = attention if model_class._supports_sdpa else "eager"
        options = {"dtype": dtype, "attn_implementation": attention, "use_safetensors": True}
        model, info = self._load(model_class, "weights", output_loading_info=True, **options)
        # transformers fills what is missing with random numbers, whose answers would pass for labels.
        missing = sorted(key for key in info["missing_keys"] if not key.endswith("num_batches_tracked"))
        if missing:
            raise TSGError(
                f"{self.source} lacks {len(missing)} of its weights, such as {missing[0]}. Download it again."
            )
        return model.eval().requires_grad_(False)

    def load_processor(self) -> Any:
        auto = require("transformers", "Loading a model").AutoProcessor
        return self._load(auto, "processor", trust_remote_code=False)

    def _load(self, loader: Any, part: str, **options: Any) -> Any:
        try:
            return loader.from_pretrained(self.source, **options)
        except ImportError as error:
            raise TSGError(f"{self.source} needs another package. {' '.join(str(error).split())}") from error
        except MemoryError:
            raise
        except Exception as error:  # each file format's reader has exceptions of its own
            version = require("transformers", "Loading a model").__version__
            # These come from code that does not fit the model, and never from a damaged file.
            if isinstance(error, TypeError | AttributeError | KeyError | NotImplementedError):
                fix = f"This release may not know the model. Update it: {_UPDATE}"
            else:
                fix = "Check that the download is complete and that the weights are safetensors files."
            raise TSGError(
                f"Cannot load the {part} of {self.source} with transformers {version}: {_first_line(error)} "
                f"{fix}"
            ) from error


class Resident:
    """A checkpoint's model, read at first use and brought to its device whenever it runs."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        model_class: Any,
        device: torch.device,
        dtype: torch.dtype,
        attention: str = "sdpa",
    ) -> None:
        self.checkpoint = checkpoint
        self._model_class, self._attention = model_class, attention
        self.name = checkpoint.source
        self.identity = f"{checkpoint.identity} {dtype}"
        self.device = device
        self.dtype = dtype
        # A host that manages memory puts its own way to move the weights here. It gets the working memory.
        self.bring_to_device: Callable[[int], object] | None = None
        if device.type == "cuda":
            self.require_room(torch.cuda.get_device_properties(device).total_memory)

    def require_room(self, room: int) -> None:
        """Refuses a model that is too large for the card, before any weights are downloaded."""
        size = self.checkpoint.weight_bytes(self._model_class, self.dtype)
        if size is not None and size + FRAME_MEMORY > room:
            raise TSGError(
                f"{self.name} needs about {(size + FRAME_MEMORY) / 2**30:.1f} GB and the card has "
                f"{room / 2**30:.1f} GB, so its weights were not fetched. Choose a smaller model, or the "
                f"CPU. {DEFAULT_MODEL} fits in 12 GB, and Qwen/Qwen3-VL-2B-Instruct in 8 GB."
            )

    @cached_property
    def model(self) -> Any:
        return self.checkpoint.load_model(self._model_class, self.dtype, self._attention)

    @cached_property
    def _parameters(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.model.forward).parameters)

    @property
    def cache_argument(self) -> str:
        return "cache" if "cache" in self._parameters else "past_key_values"

    @contextlib.contextmanager
    def running(self, memory: int = FRAME_MEMORY) -> Iterator[None]:
        """Every use of the model goes inside this."""
        try:
            if self.bring_to_device:
                self.bring_to_device(memory)
            elif self.model.device != self.device:
                self.model.to(self.device)
            with torch.inference_mode():
                yield
        except torch.cuda.OutOfMemoryError as error:
            raise TSGError(
                f"{self.name} ran out of memory on {self.device}. Choose a smaller model, or the CPU."
            ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."


def _not_found(source: str, error: Exception) -> TSGError:
    return TSGError(
        f"Cannot find the model {source!r}. Give a folder that holds its config.json, or a Hugging Face id "
        f"such as owner/name; an id needs a connection the first time. ({_first_line(error)})"
    )
