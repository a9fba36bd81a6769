"""The paper's 11 templates and five plain-word specs. Lights are states; boxes are entities."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from ..errors import TSGError
from ..language.spec import Spec, SpecGrid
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
    def grid(self) -> SpecGrid:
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
# What people type first.
PLAIN_CASES = {
    case.id: case
    for case in (
        Case("app", "Appears at a time", "a cyan box", "cyan appears at 1.5s"),
        Case("win", "Appears in a window", "a magenta box", "magenta appears between 1s and 2s"),
        Case("lvs", "Leaves at a time", "a yellow box", "yellow leaves at 2s"),
        Case("vis", "A visit", "a cyan box", "cyan appears at 1s and leaves at 2s"),
        Case("thr", "Throughout", "a cyan box, a red and blue light", "cyan throughout\nblue then red"),
    )
}
# Each case's prompt for the model that was trained on sentences.
SENTENCES = {
    "2st": "A green light glows, and a red light shines.",
    "tst": "A blue light, a red light and a green light.",
    "oe2": "A cyan box sits there and a yellow box is seen.",
    "oe3": "A cyan box is seen, a magenta box sits there, and a yellow box stands in a corner.",
    "hwo": "A magenta box, a cyan box.",
    "exr": "A yellow box sits there.",
    "rsr": "A red light is on, a blue light glows.",
    "pst": "A blue light shines, a magenta box is seen and a green light glows.",
    "trg": "A cyan box, a green light, and a red light.",
    "afs": "A green light or a red light, and a blue light.",
    "aec": "A magenta box or a cyan box is seen, and a yellow box sits there.",
    "app": "A cyan box is seen.",
    "win": "A magenta box stands in a corner.",
    "lvs": "A yellow box.",
    "vis": "A cyan box sits there.",
    "thr": "A red light glows, a cyan box sits there, and a blue light shines.",
}
