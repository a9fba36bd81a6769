"""The video models that a run can use: one of the paper's five, or the testbed's."""

from dataclasses import asdict, dataclass
from typing import Any, Protocol

import torch

from tsg_core.models.checkpoint import open_checkpoint
from tsg_core.pipelines.generation import Clip, Generator, Noise
from tsg_core.pipelines.presets import Preset
from tsg_core.steering.settings import Settings

from .plan import Task
from .profiling import hardware


class Sampler(Protocol):
    """A model whose weights are loaded."""

    def noise(self, seed: int) -> Noise: ...

    def generate(self, task: Task, noise: Noise) -> Clip: ...


class Model(Protocol):
    @property
    def device(self) -> torch.device: ...

    @property
    def hardware(self) -> str: ...

    @property
    def sampling(self) -> dict[str, Any]: ...

    def require_usable(self, settings: Settings) -> None:
        """Raises if the checkpoint cannot be found or lacks the layers and heads to steer."""

    def load(self) -> Sampler: ...


@dataclass(frozen=True)
class PresetModel:
    preset: Preset
    device: torch.device
    offload: str = "none"

    @property
    def hardware(self) -> str:
        offloads = self.offload != "none" and self.device.type != "cpu"
        return hardware(self.device) + (f", {self.offload} offload" if offloads else "")

    @property
    def sampling(self) -> dict[str, Any]:
        aside = ("name", "family", "n_tsg", "size_multiple", "sources")
        return {key: value for key, value in asdict(self.preset).items() if key not in aside}

    def require_usable(self, settings: Settings) -> None:
        config = open_checkpoint(self.preset.checkpoint, self.preset.family).config("transformer")
        settings.select_layers(config["num_layers"])
        settings.select_heads(config["num_attention_heads"])

    def load(self) -> Sampler:
        return _PresetSampler(Generator.load(self.preset, self.device, self.offload))


@dataclass(frozen=True)
class _PresetSampler:
    generator: Generator

    def noise(self, seed: int) -> Noise:
        return self.generator.noise(seed)

    def generate(self, task: Task, noise: Noise) -> Clip:
        case, arm = task.case, task.arm
        preset = self.generator.preset.with_cfg_factor(arm.cfg_factor)
        spec = case.spec if arm.settings else None
        try:
            return self.generator.generate(case.prompt, noise, spec, arm.settings, preset)
        except Exception:
            # With offloading, the part that failed would stay on the card and crowd out the next clip.
            self.generator.pipe.maybe_free_model_hooks()
            raise
