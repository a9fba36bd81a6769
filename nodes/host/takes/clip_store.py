"""Keeps retakes and the clips of long videos in ComfyUI's temp folder, so that redoing one spares the rest.

ComfyUI's own cache cannot: as a job starts, it drops the results of the copies that the job before made.
"""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import folder_paths
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ....tsg_core.models import TimedSpec
from ....tsg_core.takes.take import Take, Waveform
from ..storage import trim

_MOST_BYTES = 16 << 30


def as_stored(take: Take) -> Take:
    """A clip is always used in the precision that it is kept in, so a restored one gives the same video."""
    return Take(take.images.half().float(), take.audio)


@dataclass(frozen=True)
class StoredClip:
    path: Path

    @classmethod
    def of(cls, signature: str, part: TimedSpec, tail: Take) -> "StoredClip":
        """By all that makes the clip: its graph, its spec, and the take of which it keeps parts."""
        spec = part.spec
        lines = [
            (each.line, each.source, each.formula, each.plain and each.plain.intervals)
            for each in spec.requirements
        ]
        words = [(each.name, each.phrases, each.description) for each in spec.vocabulary.values()]
        digest = hashlib.sha256(repr((signature, part.model, lines, words)).encode())
        for tensor in (tail.images, tail.audio["waveform"]) if tail.audio else (tail.images,):
            digest.update(tensor.float().cpu().contiguous().numpy().data)
        return cls(Path(folder_paths.get_temp_directory(), "tsg_clips", f"{digest.hexdigest()}.safetensors"))

    def read(self) -> tuple[Take, str] | None:
        """The clip and its report."""
        if not self.path.is_file():
            return None
        self.path.touch()
        with safe_open(self.path, "pt") as file:
            facts, audio = file.metadata(), None
            if facts["rate"]:
                audio = Waveform(waveform=file.get_tensor("audio").clone(), sample_rate=int(facts["rate"]))
            return Take(file.get_tensor("images").float(), audio), facts["report"]

    def write(self, take: Take, report: str = "") -> None:
        tensors = {"images": take.images.half()} | ({"audio": take.audio["waveform"]} if take.audio else {})
        facts = {"report": report, "rate": str(take.audio["sample_rate"]) if take.audio else ""}
        partial = self.path.with_suffix(".partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, partial, facts)
            partial.replace(self.path)
        except (OSError, SafetensorError) as error:  # a full disk must not end the video
            logging.warning("TSG: A clip could not be kept for a later redo: %s", error)
            partial.unlink(missing_ok=True)
        trim(self.path.parent, _MOST_BYTES)
