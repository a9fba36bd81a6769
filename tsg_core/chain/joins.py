"""Chooses where one clip of a long video ends and the next begins."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from ..language.dialogue import dialogue_in
from ..language.shots import new_shots
from ..models import TimedSpec
from .links import MAX_CLIPS, require_room

# What a join costs by where it falls. A cut hides it, and a spoken line would be broken by it.
_AT_A_CUT, _BETWEEN_BEATS, _IN_A_SHOT, _IN_SPEECH = 0.0, 0.3, 0.8, 3.0
_ONE_MORE_CLIP = 0.2  # little, since the work goes by frames


def _costs(spec: TimedSpec) -> tuple[Mapping[int, float], list[int]]:
    """By a clip's end: the cost at each edge of a beat, and how many spoken lines go on across each frame."""
    clock = spec.frame_clock(spec.length)
    cuts = {shot.line.line for shot in new_shots(spec.spec, clock)}
    edges: dict[int, float] = {}
    speakers = [0] * (spec.length + 2)
    for line in spec.spec.requirements:
        if line.plain and line.sentence:
            times = clock.edges(line.plain.interval)
            start, end = (min(round(time * clock.fps) + 1, spec.length) for time in times)
            edges.setdefault(end, _BETWEEN_BEATS)
            edges[start] = _AT_A_CUT if line.line in cuts else edges.get(start, _BETWEEN_BEATS)
            if start < end and dialogue_in(line.sentence):
                speakers[start + 1] += 1
                speakers[end] -= 1
    return edges, list(accumulate(speakers))


def clip_ends(spec: TimedSpec, clip_length: int, overlap: int) -> list[int]:
    """The frame after each clip's last. It is the cheapest way through, and a short clip costs more."""
    require_room(spec, clip_length, overlap)
    edges, speakers = _costs(spec)
    places, most, step = sorted(edges), clip_length - overlap, spec.model.lengths[0]
    waiting: list[tuple[float, int, tuple[int, ...]]] = [(0, overlap, ())]
    done = set()
    while True:
        cost, reached, ends = heapq.heappop(waiting)
        if ends and reached == spec.length:
            return list(ends)
        if reached in done:
            continue
        done.add(reached)
        left = spec.length - reached
        even = math.ceil(left / math.ceil(left / most) / step) * step if left > 0 else 0
        near = places[bisect_right(places, reached) : bisect_right(places, reached + most)]
        for end in {min(end, spec.length) for end in (*near, reached + even, reached + most)}:
            if len(ends) + 1 + math.ceil((spec.length - end) / most) <= MAX_CLIPS:
                join = _IN_SPEECH if speakers[end] else edges.get(end, _IN_A_SHOT)
                own = _ONE_MORE_CLIP + (1 - (end - reached) / most) ** 2 + join * (end < spec.length)
                heapq.heappush(waiting, (cost + own, end, (*ends, end)))
