"""A run's attention traces against the spec's windows: as JSON, as words and as a picture."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from ..language.spec import SpecGrid
from ..logic.plan import Plan
from ..logic.windows import Window
from ..media.sheet import MUTED, Sheet
from .document import Document
from .view import Json, view

if TYPE_CHECKING:
    from PIL import Image

Rows = Sequence[Sequence[Sequence[float]]]  # [clips][concepts][frames]


def _frames(found: Sequence[Window], present: bool) -> set[int]:
    """Sides of an either/or are left out: the run was free to ignore any one of them."""
    chosen = (window for window in found if window.present == present and window.branch is None)
    return {frame for window in chosen for frame in range(window.first, window.last + 1)}


def _ratio(top: float, bottom: float) -> str:
    return f"{top / bottom:.2f}×" if bottom > 0 else "n/a"


def _mean(trace: Sequence[float], frames: Collection[int]) -> float:
    return fmean(trace[frame] for frame in frames)


def effects(found: Sequence[Window], before: Sequence[float], after: Sequence[float]) -> list[str]:
    """How steering changed a concept's mean attention where the spec wants it, and where it forbids it."""
    present, absent = _frames(found, True), _frames(found, False)
    places = {"where wanted": present - absent, "where unwanted": absent - present}
    places = {name: frames for name, frames in places.items() if frames} or {
        "overall": set(range(len(after)))
    }
    return [f"{_ratio(_mean(after, at), _mean(before, at))} {name}" for name, at in places.items()]


@dataclass(frozen=True)
class SteeringReport:
    summary: str
    grid: SpecGrid
    length: int
    before: Rows
    after: Rows
    plans: Sequence[Plan] = ()  # of planned mode: one for each clip, or one for all
    phrases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the words that the plans cover

    def _planned(self, clip: int, concept: str) -> list[Window]:
        runs = self.plans[clip % len(self.plans)].runs(concept)
        return [Window(concept, wanted, "throughout", first, last, line=0) for wanted, first, last in runs]

    def _covered(self, concept: str) -> str:
        return ", ".join(f'"{text}"' for text in self.phrases.get(concept, ()))

    def _plan_json(self, clip: int, concept: str) -> Json | None:
        if not self.plans:
            return None
        runs = [
            {"present": w.present, "first": w.first, "last": w.last} for w in self._planned(clip, concept)
        ]
        return {"words": self._covered(concept), "runs": runs}

    def _windows(self, concept: str) -> list[Window]:
        return [window for window in self.grid.windows() if window.concept == concept]

    def _traces(self, clip: int) -> list[tuple[str, Sequence[float], Sequence[float], list[str]]]:
        rows = zip(self.grid.concepts, self.before[clip], self.after[clip], strict=True)
        aimed = partial(self._planned, clip) if self.plans else self._windows
        return [(name, old, new, effects(aimed(name), old, new)) for name, old, new in rows]

    def to_json(self) -> Json:
        document = Document(self.grid.spec.text, self.grid.clock, self.grid.spec.prompt.text)
        traces = [
            [
                {
                    "concept": name,
                    "lane": document.lanes.index(name),
                    "before": before,
                    "after": after,
                    "effects": words,
                    "plan": self._plan_json(clip, name),
                }
                for name, before, after, words in self._traces(clip)
            ]
            for clip in range(len(self.before))
        ]
        return {"summary": self.summary, "view": view(document, self.length), "traces": traces}

    def words(self) -> str:
        lines = [self.summary]
        for clip in range(len(self.before)):
            prefix = f"clip {clip + 1}, " if len(self.before) > 1 else ""
            lines += [
                f"{prefix}{name}: attention {', '.join(words)}" for name, _, _, words in self._traces(clip)
            ]
        return "\n".join(lines)

    def picture(self, clip: int) -> Image.Image:
        sheet = Sheet(self.grid.frames, self.grid.seconds)
        sheet.text(self.summary, colour=MUTED)
        sheet.ruler()
        for name, before, after, words in self._traces(clip):
            peak = max(*before, *after) or 1.0
            sheet.gap()
            sheet.text(f"{name}: attention {', '.join(words)}")
            sheet.windows("spec", self._windows(name))
            if self.plans:
                sheet.windows("plan", self._planned(clip, name))
            sheet.curve("before", [value / peak for value in before])
            sheet.curve("after steering", [value / peak for value in after])
        return sheet.image()


def notice_picture(words: str) -> Image.Image:
    sheet = Sheet(frames=2, seconds=1)
    sheet.text(words)
    return sheet.image()
