"""Adds LoRAs from safetensors files to a pipeline's transformers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from ..errors import TSGError, require


@dataclass(frozen=True)
class Lora:
    path: Path
    strength: float = 1.0
    low_noise: bool = False  # for the second of two experts

    def __post_init__(self) -> None:
        if not math.isfinite(self.strength):
            raise TSGError(f"A LoRA's strength must be a number, such as 0.8, not {self.strength}.")
        try:
            with safetensors.safe_open(self.path, "pt"):
                pass
        except (OSError, safetensors.SafetensorError) as error:
            raise TSGError(
                f"Cannot read the LoRA {self.path} ({error}). Give a whole .safetensors file."
            ) from error


def add_loras(pipe: Any, loras: Sequence[Lora]) -> None:
    """Their weights are merged, so that no pass is slower and offloading sees plain layers."""
    for lora in loras:
        require("peft", "Loading a LoRA")
        transformer = getattr(pipe, "transformer_2" if lora.low_noise else "transformer", None)
        if transformer is None:
            raise TSGError(
                f"This model has one transformer, so {lora.path} has no low-noise expert to go to."
            )
        problem = f"The LoRA {lora.path} does not fit this model"
        try:
            weights, metadata = pipe.lora_state_dict(
                lora.path.parent, weight_name=lora.path.name, use_safetensors=True, return_lora_metadata=True
            )
            # diffusers only logs the weights that it finds no layer for, and samples without them.
            layers = {name.removeprefix("transformer.").partition(".lora_")[0] for name in weights}
            if strays := sorted(layers - dict(transformer.named_modules()).keys()):
                raise ValueError(f"it has no layer {strays[0]}")
            prefix = "transformer" if any(name.startswith("transformer.") for name in weights) else None
            transformer.load_lora_adapter(weights, prefix=prefix, adapter_name="lora", metadata=metadata)
            transformer.fuse_lora(lora.strength, safe_fusing=True)
        except (ValueError, RuntimeError, LookupError, OSError) as error:
            reason = " ".join(str(error).split())[:300]
            raise TSGError(f"{problem}: {reason}. Use a LoRA that was trained for it.") from error
        transformer.unload_lora()
