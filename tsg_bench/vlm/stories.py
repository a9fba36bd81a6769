"""StoryEval's generated clips: prompts of two or three actions in order, with which of them each clip shows.

They are from the project page of Wang and others (CC BY-SA 4.0), which does not say who labelled them.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsg_core.checker.check import check
from tsg_core.checker.labels import Labeller
from tsg_core.errors import TSGError
from tsg_core.files import read_text
from tsg_core.language.spec import Spec
from tsg_core.media.clip import Footage, footage_of
from tsg_core.media.read import open_footage
from tsg_core.models import TimedSpec

_PARTS = re.compile(
    r"Prompt: (?P<events><u>.*)|CL=\[(?P<shown>[01, ]+)\]\)?\s*</p>\s*<img src=\"(?P<file>[^\"]+)\""
)
_TUNING = "refrigerator"  # the rules were chosen on this prompt's clips
# A clip is taken at 25 even frames, of which Wan would steer seven. That keeps a CPU's run short.
_FRAMES, _FPS = 25, 6


@dataclass(frozen=True)
class Story:
    file: Path
    events: tuple[str, ...]
    shown: tuple[bool, ...]

    @property
    def is_for_tuning(self) -> bool:
        return _TUNING in self.file.name


def stories(folder: Path) -> list[Story]:
    """From the page in the project's folder."""
    page = re.sub(r"(?s)<!--.*?-->", "", read_text(folder / "index.html"))
    found, events = [], list[str]()
    for part in _PARTS.finditer(page):
        if part["events"]:
            clauses = re.findall(r"<u>(.*?)\.?</u>", part["events"])
            events = [re.sub(r"^(and )?(then )?", "", clause.strip()) for clause in clauses]
        else:
            shown = tuple(digit == "1" for digit in re.findall(r"\d", part["shown"]))
            found.append(Story(folder / part["file"], tuple(events), shown))
    if not found:
        raise TSGError(f"{folder}/index.html lists no clips. Give the folder project/StoryEval of its site.")
    return found


def _shortened(footage: Footage) -> Footage:
    return footage_of(footage.sample(_FRAMES).frames, _FPS)


def measure(story: Story, labeller: Labeller) -> dict[str, Any]:
    """The whole prompt as beats in order, and what its labels say of each beat."""
    footage = _shortened(open_footage(story.file))
    spec = TimedSpec(Spec.parse("", "\n|\n".join(story.events)), footage.length, _FPS)
    report = check(footage, spec, labeller, picture_only=True)
    rows = (report.judged[event] for event in story.events)
    seen = [True if True in row else None if None in row else False for row in rows]
    return {
        "file": str(story.file.parent.name),
        "events": story.events,
        "shown": story.shown,
        "seen": seen,
        "outcome": report.outcome,
    }
