"""Same-seed CFG and TSG clips of one spec, as videos and as one picture."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from torch import Tensor

from ..media.clip import to_pixels
from ..media.sheet import BAD, GOOD, MUTED, Sheet
from ..media.write import write_picture, write_video
from .cases import Case
from .pixels import clips_are_clean
from .world import FPS, FRAMES, SECONDS, TIME_SCALE, decode

PICTURE = "comparison.png"


@dataclass(frozen=True)
class Take:
    method: str
    clip: Tensor  # [3, 13, 8, 8]
    satisfied: bool
    clean: bool

    @classmethod
    def judge(cls, method: str, case: Case, clip: Tensor) -> "Take":
        return cls(method, clip, case.satisfied(clip[None])[0], bool(clips_are_clean(clip[None])))

    @property
    def file_name(self) -> str:
        return f"{self.method.lower()}.mp4"

    @property
    def verdict(self) -> str:
        verdict = "meets the spec" if self.satisfied else "does not meet the spec"
        return f"{self.method} {verdict}{'' if self.clean else ', and has artefacts'}"


def write_demo(folder: Path, case: Case, takes: list[Take], seed: int) -> None:
    for take in takes:
        write_video(folder / take.file_name, decode(take.clip), FPS)
    write_picture(folder / PICTURE, draw_comparison(case, takes, seed))


def draw_comparison(case: Case, takes: list[Take], seed: int) -> Image.Image:
    """The spec's windows above each take's frames, on one time axis."""
    sheet = Sheet(FRAMES, SECONDS, width=1200)
    for line in case.spec.strip().splitlines():
        sheet.text(line, size=22)
    sheet.text(f'Prompt: "{case.prompt}" · tiny testbed model, seed {seed} for both', size=15, colour=MUTED)
    sheet.gap()
    sheet.ruler()
    required = case.grid.windows()
    for concept in case.grid.concepts:
        sheet.windows(concept, [window for window in required if window.concept == concept])
    for take in takes:
        sheet.gap(16)
        sheet.text(take.verdict, colour=GOOD if take.satisfied else BAD)
        frames = [Image.fromarray(to_pixels(frame)) for frame in decode(take.clip)[::TIME_SCALE]]
        sheet.film_strip(frames)
    return sheet.image()
