"""The paper's 11 templates on the testbed's world. Lights are states; boxes are entities."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from ..errors import TSGError
from ..logic.grid import Grid
from ..logic.spec import Spec
from ..logic.templates import TEMPLATES
from .pixels import label_clips
from .world import BOXES, COLOURS, FRAMES, LIGHTS, SECONDS


@dataclass(frozen=True)
class Case:
    id: str
    title: str
    prompt: str
    spec: str

    @cached_property
    def grid(self) -> Grid:
        spec = Spec.parse(self.spec)
        if unknown := [name for name in spec.concepts if name not in COLOURS]:
            raise TSGError(
                f"The tiny model cannot draw {unknown[0]!r}. Name each concept after a colour of its light "
                f"({', '.join(LIGHTS)}) or of its boxes ({', '.join(BOXES)})."
            )
        return spec.on_grid(frames=FRAMES, seconds=SECONDS)

    def satisfied(self, clips: Tensor) -> list[bool]:
        """The verdict on each of [clips, 3, 13, 8, 8], by the pixel rule."""
        labels = {colour: rows.tolist() for colour, rows in label_clips(clips).items()}
        return [self.grid.holds({c: labels[c][clip] for c in COLOURS}) for clip in range(len(clips))]


def prompt_for(spec: str) -> str:
    """A prompt that names the spec's colours in alphabetical order, and so says nothing of timing."""
    concepts = sorted(Spec.parse(spec).concepts)
    lights = ", ".join(colour for colour in concepts if colour in LIGHTS)
    lights = " and ".join(lights.rsplit(", ", 1))
    boxes = [f"a {colour} box" for colour in concepts if colour in BOXES]
    return ", ".join([f"a {lights} light", *boxes] if lights else boxes)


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
