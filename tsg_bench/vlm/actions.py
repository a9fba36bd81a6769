"""Measures a VLM on actions and timed sentences, in clips spliced from real ones at a known time.

Each case is two pieces of a second, with a sentence for each. The pieces are from the Wan 2.1 clips on
TempoControl's project page (Schiber, Lindenbaum and Schwartz), and their sentences are model-labelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from tsg_core.checker.check import check
from tsg_core.checker.labels import Labeller
from tsg_core.checker.steered import sample
from tsg_core.language.spec import Spec
from tsg_core.media.clip import footage_of
from tsg_core.media.read import open_footage

_FPS = 16
_PIECE = 17  # frames
_PAUSE = 3  # the first piece's last frame is held, so that the second starts on a steered frame
_CUT, _END, _OFF = 1.25, 2.25, 0.75  # seconds
_ZOOM = 0.6  # of the picture's width is left at the end of a zoom


@dataclass(frozen=True)
class Piece:
    clip: str
    first: int
    sentence: str
    reverse: bool = False
    zoom: bool = False  # a digital zoom into the first frame, since none of the clips moves its camera

    def frames(self, folder: Path) -> list[Image.Image]:
        footage = open_footage(folder / f"{self.clip}.mp4")
        frames = list(footage.decode(range(self.first, self.first + _PIECE)))
        if self.zoom:
            frames = [_zoomed(frames[0], _ZOOM ** (step / (_PIECE - 1))) for step in range(_PIECE)]
        return frames[::-1] if self.reverse else frames


def _zoomed(frame: Image.Image, share: float) -> Image.Image:
    left, top = (side * (1 - share) / 2 for side in frame.size)
    return frame.resize(frame.size, box=(left, top, frame.width - left, frame.height - top))


@dataclass(frozen=True)
class Case:
    kind: str
    first: Piece
    second: Piece


def _both_ways(kind: str, first: Piece, second: Piece) -> list[Case]:
    backwards = replace(second, reverse=True), replace(first, reverse=True)
    return [Case(kind, first, second), Case(f"{kind}, reversed", *backwards)]


def _there_and_back(kind: str, piece: Piece, undone: str) -> Case:
    return Case(kind, piece, replace(piece, sentence=undone, reverse=True))


_BIRD = Piece("a_bird_and_a_cat_optimize", 8, "a bird sits alone on a branch")
_KITTEN = Piece("a_bird_and_a_cat_optimize", 44, "a cat walks up to the bird")
_BUS = Piece("bus_2sec_optimize", 16, "a bus drives in from the right")
_ROOM = Piece("apple_4sec_optimize", 16, "the room is empty")
_APPLE = Piece("apple_4sec_optimize", 60, "a red apple rests on the floor")
_ELEPHANT = Piece("elephant_3sec_optimize", 44, "an elephant walks across the sand")
_BICYCLE = Piece("a_truck_and_a_bicycle_optimize", 0, "a bicycle stands by the road")
_TRUCK = Piece("a_truck_and_a_bicycle_optimize", 36, "a truck drives past the bicycle")
_CLOCK = Piece("clock_5sec_optimize", 60, "the hands of a clock turn")
_CAT = Piece("a_bird_and_a_cat_vanilla", 16, "a cat walks along a branch")

# The wordings and thresholds were chosen on the two clips of "tuning", which "scored" does not use.
CASES = {
    "tuning": [Case("two scenes", _BIRD, _BUS), Case("one scene", _BIRD, _KITTEN)],
    "scored": [
        *_both_ways("two scenes", _ELEPHANT, _TRUCK),
        *_both_ways("two scenes", _CLOCK, _APPLE),
        *_both_ways("one scene", _ROOM, _APPLE),
        *_both_ways("one scene", _BICYCLE, _TRUCK),
        _there_and_back(
            "direction", replace(_TRUCK, sentence="a truck drives forwards"), "a truck backs away"
        ),
        _there_and_back(
            "direction", replace(_CAT, sentence="a cat walks to the left"), "a cat moves to the right"
        ),
        _there_and_back(
            "camera", replace(_APPLE, sentence="the camera zooms in", zoom=True), "the camera zooms out"
        ),
    ],
}


def _spec(first: Piece, second: Piece, cut: float) -> Spec:
    return Spec.parse(f"0-{cut}s: {first.sentence}\n{cut}-{_END}s: {second.sentence}")


def measure(case: Case, folder: Path, labeller: Labeller) -> dict[str, Any]:
    """The labels against the truth, and the verdicts under the right spec and under three wrong ones."""
    opening = case.first.frames(folder)
    footage = footage_of([*opening, *opening[-1:] * _PAUSE, *case.second.frames(folder)], _FPS)
    right = _spec(case.first, case.second, _CUT)
    wrong = [_spec(case.first, case.second, _CUT + shift) for shift in (-_OFF, _OFF)]
    clip = sample(footage, right)
    report = check(clip, right, labeller)
    others = [check(clip, spec, labeller) for spec in (*wrong, _spec(case.second, case.first, _CUT))]
    outcomes = [
        None if label is None else label == ((time < _CUT) == (place == 0))
        for place, row in enumerate(report.labels.values())
        for time, label in zip(clip.times, row, strict=True)
    ]
    return {
        "kind": case.kind,
        "sentences": [case.first.sentence, case.second.sentence],
        "labels_right": outcomes.count(True),
        "labels_wrong": outcomes.count(False),
        "labels_unclear": outcomes.count(None),
        "right_specs": 1,
        "right_passed": int(report.satisfied),
        "right_failed_unwarned": int(not (report.satisfied or report.warnings)),
        "wrong_specs": len(others),
        "wrong_passed": sum(other.satisfied for other in others),
        "warnings": list(report.warnings),
        "probabilities": report.probabilities,
    }


def totals(rows: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, int]]]:
    """The counts for each kind of case, and then for all."""
    for kind in (*dict.fromkeys(row["kind"] for row in rows), "all"):
        own = [row for row in rows if kind in (row["kind"], "all")]
        yield (
            kind,
            {key: sum(row[key] for row in own) for key, value in own[0].items() if isinstance(value, int)},
        )
