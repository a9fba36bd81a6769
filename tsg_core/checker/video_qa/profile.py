"""How far each decoder layer tells a clip from its reversal, and the file that stores it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...errors import TSGError
from ...files import read_text, write_whole

FORMAT = "tsg-profile"
VERSION = 1
PROBE = "Does time run backwards in this clip? Answer yes or no."
HOW_TO_MAKE = (
    "Make one from five or more clips with `tsg profile CLIPS_FOLDER --model ID --out profile.json`, "
    "or in ComfyUI with the TSG Estimate Profile node."
)


@dataclass(frozen=True)
class Profile:
    model: str  # its name, for people
    fingerprint: str  # of its weights
    divergence: tuple[float, ...]  # for each layer from 0, the mean of |tau_l| / |h_l|
    question: str = ""
    clips: tuple[str, ...] = ()  # a digest of each clip's sampled frames

    @property
    def source(self) -> int:
        """L_src, the peak."""
        return self.divergence.index(max(self.divergence))

    @property
    def weights(self) -> tuple[float, ...]:
        """w_l, the profile divided by its peak."""
        peak = max(self.divergence)
        return tuple(value / peak for value in self.divergence)

    @property
    def has_later_layers(self) -> bool:
        return self.source < len(self.divergence) - 1

    def summary(self) -> str:
        last = len(self.divergence) - 1
        ending = "" if self.has_later_layers else " No layer follows the peak, so there is nowhere to inject."
        return (
            f"The profile of {self.model} over {len(self.clips)} clip{'s' * (len(self.clips) != 1)} peaks "
            f"at {max(self.divergence):.4f} in layer {self.source} of 0 to {last}.{ending}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, **asdict(self), "source": self.source}

    def save(self, path: str | Path) -> None:
        write_whole(path, json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def read(cls, path: str | Path) -> "Profile":
        if not Path(path).is_file():
            raise TSGError(f"There is no profile at {path}. {HOW_TO_MAKE}")
        text = read_text(path)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise _not_a_profile(path, f"it is not valid JSON ({error})") from error
        if not isinstance(data, dict) or data.get("format") != FORMAT or type(data.get("version")) is not int:
            raise _not_a_profile(path, f'it lacks "format": "{FORMAT}" or a version')
        if data["version"] > VERSION:
            raise TSGError(
                f"{path} is a version {data['version']} profile, and this pack reads up to {VERSION}. "
                "Update the pack."
            )
        values, clips = data.get("divergence"), data.get("clips", [])
        if not (isinstance(values, list) and all(map(_is_divergence, values)) and any(values)):
            raise _not_a_profile(path, "its divergence is not a list of numbers from 0 up, with a peak")
        texts = [data.get("model"), data.get("fingerprint"), data.get("question", "")]
        if not isinstance(clips, list) or not all(isinstance(text, str) for text in texts + clips):
            raise _not_a_profile(path, "its model, fingerprint, question or clips are missing or not text")
        model, fingerprint, question = map(str, texts)
        return cls(model, fingerprint, tuple(map(float, values)), question, tuple(clips))


def _is_divergence(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e30


def _not_a_profile(path: str | Path, reason: str) -> TSGError:
    return TSGError(f"{path} is not a usable profile: {reason}. {HOW_TO_MAKE}")
