"""The sampling settings of the paper's five models, and where each value comes from."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import TSGError
from ..models import VideoModel, model_named
from ..models.video_model import check_size

DTYPES = ("bfloat16", "float16", "float32")
OFFLOADS = ("none", "model", "sequential", "text")
MAX_STEPS = 1000
# The faults that appendix E.1 lists for Wan, in other words. Pass its own text to match it exactly.
WAN_NEGATIVE = (
    "blurry, washed out, garish, motionless, distorted, compression noise, captions, logo, poor quality"
)


@dataclass(frozen=True)
class Preset:
    name: str
    family: str  # "wan" or "cogvideox"
    checkpoint: str  # a hub id or a folder, in diffusers' layout
    width: int
    height: int
    length: int  # video frames
    fps: int
    steps: int
    cfg: float
    scheduler: str  # a class of diffusers
    dtype: str
    n_tsg: int
    negative: str
    cfg_low_noise: float | None = None  # the second expert's scale
    dynamic_cfg: bool = False
    flow_shift: float | None = None
    size_multiple: int = 16
    sources: dict[str, str] = field(default_factory=dict, compare=False)  # "paper", "provider" or "ours"

    def __post_init__(self) -> None:
        check_size(self.width, self.height, self.size_multiple)
        self.model.check_length(self.length)
        if not 1 <= self.steps <= MAX_STEPS:
            raise TSGError(f"steps must be from 1 to {MAX_STEPS}, not {self.steps}.")
        for scale in (self.cfg, self.cfg_low_noise):
            if scale is not None and not 1 <= scale < math.inf:
                raise TSGError(f"The CFG scale must be a number of at least 1, not {scale}.")
        if self.dtype not in DTYPES:
            raise TSGError(f"dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}.")

    @property
    def model(self) -> VideoModel:
        return model_named(self.family)

    @property
    def latent_frames(self) -> int:
        return self.model.latent_frames(self.length)

    @property
    def seconds(self) -> float:
        return (self.length - 1) / self.fps

    def with_cfg_factor(self, factor: float) -> "Preset":
        """Every CFG scale multiplied, as in the double-strength ablation of appendix E.4."""
        low = None if self.cfg_low_noise is None else self.cfg_low_noise * factor
        return replace(self, cfg=self.cfg * factor, cfg_low_noise=low)


def _preset(name: str, family: str, size_multiple: int = 16, **by_source: dict[str, Any]) -> Preset:
    values = {key: value for group in by_source.values() for key, value in group.items()}
    sources = {key: source for source, group in by_source.items() for key in group}
    return Preset(name, family, size_multiple=size_multiple, sources=sources, **values)


_WAN = {"scheduler": "UniPCMultistepScheduler", "dtype": "bfloat16", "n_tsg": 15}
_COGVIDEOX = {"negative": "", "n_tsg": 15}
_COGVIDEOX_CLIP = {"width": 720, "height": 480, "length": 49, "fps": 8}

# "paper" is the text of appendices E.1 to E.5. "provider" is the model's own repository.
_ALL = (
    _preset(
        "wan2.1-1.3b",
        "wan",
        paper=_WAN
        | {"checkpoint": "Wan-AI/Wan2.1-T2V-1.3B-Diffusers", "flow_shift": 3.0, "steps": 50, "cfg": 6.0}
        | {"width": 832, "height": 480, "length": 81, "fps": 16},
        ours={"negative": WAN_NEGATIVE},
    ),
    _preset(
        "wan2.2-5b",
        "wan",
        size_multiple=32,
        paper=_WAN | {"checkpoint": "Wan-AI/Wan2.2-TI2V-5B-Diffusers", "flow_shift": 5.0, "steps": 50},
        provider={"width": 1280, "height": 704, "length": 121, "fps": 24, "cfg": 5.0},
        ours={"negative": WAN_NEGATIVE},
    ),
    _preset(
        "wan2.2-a14b",
        "wan",
        paper=_WAN
        | {"checkpoint": "Wan-AI/Wan2.2-T2V-A14B-Diffusers", "flow_shift": 5.0}
        | {"cfg": 4.0, "cfg_low_noise": 3.0},
        provider={"width": 1280, "height": 720, "length": 81, "fps": 16, "steps": 40},
        ours={"negative": WAN_NEGATIVE},
    ),
    _preset(
        "cogvideox-2b",
        "cogvideox",
        paper=_COGVIDEOX
        | {"checkpoint": "THUDM/CogVideoX-2b", "scheduler": "CogVideoXDDIMScheduler", "dtype": "float16"},
        provider=_COGVIDEOX_CLIP | {"steps": 50, "cfg": 6.0},
    ),
    _preset(
        "cogvideox-5b",
        "cogvideox",
        paper=_COGVIDEOX
        | {"checkpoint": "THUDM/CogVideoX-5b", "scheduler": "CogVideoXDPMScheduler", "dtype": "bfloat16"}
        | {"steps": 50, "cfg": 6.0, "dynamic_cfg": True},
        provider=_COGVIDEOX_CLIP,
    ),
)
PRESETS = {preset.name: preset for preset in _ALL}
# Where a start image needs other weights than the preset's own.
IMAGE_CHECKPOINTS = {"wan2.2-a14b": "Wan-AI/Wan2.2-I2V-A14B-Diffusers"}
