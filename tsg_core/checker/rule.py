"""Labels from a function of the pixels, such as the testbed's rule."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import TSGError
from ..language.folding import fold_name
from ..media.clip import Clip
from .labels import Label, Labels, Progress, Subject, Trace

_BATCH = 8  # frames at a time, so that memory does not grow with the clip


@dataclass(frozen=True)
class RuleLabeller:
    """`rule` maps bytes [frames, height, width, RGB] to the labels of everything that it knows, by name."""

    name: str
    rule: Callable[[Any], Mapping[str, Sequence[Label]]]
    identity = None
    joint = False

    def label(self, clip: Clip, subjects: Sequence[Subject], progress: Progress | None = None) -> Labels:
        known: dict[str, list[Label]] = defaultdict(list)
        frames = iter(clip.frames)
        while batch := list(itertools.islice(frames, _BATCH)):
            pixels = np.stack([np.asarray(frame.resize(batch[0].size)) for frame in batch])
            for name, labels in self.rule(pixels).items():
                known[name] += labels
        return Labels({subject.name: Trace(tuple(known[self._key(subject, known)])) for subject in subjects})

    def _key(self, subject: Subject, known: Mapping[str, object]) -> str:
        for text in (subject.description, subject.name):
            named = set(fold_name(text).split()) & known.keys()
            if len(named) == 1:
                return named.pop()
        raise TSGError(
            f"The {self.name} cannot label {subject.name}: it knows only {', '.join(known)}. Describe each "
            "concept with one of those words, or use a VLM."
        )
