"""The paper's 11 templates on the testbed's world. Lights are states; boxes are entities."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from ..logic.grid import Grid
from ..logic.spec import Spec
from ..logic.templates import TEMPLATES
from .pixels import label_clips
from .world import COLOURS, FRAMES, SECONDS


@dataclass(frozen=True)
class Case:
    id: str
    title: str
    prompt: str
    spec: str

    @cached_property
    def grid(self) -> Grid:
        return Spec.parse(self.spec).on_grid(frames=FRAMES, seconds=SECONDS)

    def satisfied(self, clips: Tensor) -> list[bool]:
        """The verdict on each of [clips, 3, 13, 8, 8], by the pixel rule."""
        labels = {colour: rows.tolist() for colour, rows in label_clips(clips).items()}
        return [self.grid.holds({c: labels[c][clip] for c in COLOURS}) for clip in range(len(clips))]


# Each template's colours in the order of its roles, and a prompt that does not give the order away.
_CASTS = {
    "2st": ("red green", "a green and red light"),
    "tst": ("red green blue", "a blue, red and green light"),
    "oe2": ("yellow cyan", "a cyan box and a yellow one"),
    "oe3": ("magenta yellow cyan", "a cyan box, a magenta one and a yellow one"),
    "hwo": ("cyan magenta", "a magenta box and a cyan one"),
    "exr": ("yellow", "a yellow box"),
    "rsr": ("blue red", "a red and blue light"),
    "pst": ("green blue magenta", "a blue and green light beside a magenta box"),
    "trg": ("red green cyan", "a cyan box beside a green and red light"),
    "afs": ("blue red green", "a light that is green or red, and blue"),
    "aec": ("cyan magenta yellow", "a magenta or cyan box and a yellow one"),
}
CASES = {
    template.id: Case(template.id, template.title, prompt, template.text(colours.split()))
    for template in TEMPLATES
    for colours, prompt in [_CASTS[template.id]]
}
