"""The spec of a finished video, with the clips that make it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import TSGError
from ..language.spec import Spec, SpecGrid
from ..logic.clock import Clock
from ..logic.formula import Always, And, Formula, operands_of
from ..logic.plan import Plan
from ..logic.planner import Planner
from ..models import TimedSpec
from .division import Division, assured, between
from .links import Link, lay_out
from .parts import Part, spec_of
from .sentences import sentence_times, with_times


@dataclass(frozen=True, kw_only=True)
class ChainedSpec(TimedSpec):
    """Clips that each meet their part meet the whole spec once they are joined."""

    overlap: int
    links: Sequence[Link]
    parts: Sequence[Part]
    plan: Plan  # what the parts agree on
    choices: int  # how many plans there were to take it from
    joined_clock: Clock

    @classmethod
    def of(
        cls, timed: TimedSpec, clip_length: int, overlap: int = 1, choice: int = 0, ends: Sequence[int] = ()
    ) -> "ChainedSpec":
        """`choice` counts through the sides of the spec's either/ors, and starts again after the last."""
        if isinstance(timed, ChainedSpec | Part):
            raise TSGError(
                "This spec is already split into clips. Take it straight from Temporal Spec, with its "
                "duration at 0."
            )
        links, clock = lay_out(timed, clip_length, overlap, ends)
        spec = _sentences_change_after_joins(timed.spec, clock, {link.adds[-1] for link in links[:-1]})
        grid = SpecGrid(spec, clock)
        grid.require_usable()
        options = Planner(grid).options
        plan = options[choice % len(options)]
        lines = [(line, Division(line, plan, clock, links)) for line in spec.requirements]
        parts, times = [], sentence_times(timed, links)
        for number, link in enumerate(links, 1):
            own = spec_of(spec, [(line, division.duties(link)) for line, division in lines])
            own = with_times(own, times[number - 1])
            is_last = number == len(links)
            parts.append(Part(own, link.length, timed.fps, timed.model, number, is_last, link.start, timed))
        return cls(
            *(spec, timed.length, timed.fps, timed.model),
            overlap=overlap,
            links=links,
            parts=parts,
            plan=plan,
            choices=len(options),
            joined_clock=clock,
        )

    @property
    def made_length(self) -> int:
        return self.length

    def clock(self) -> Clock:
        return self.joined_clock

    def for_prompt(self, prompt: str) -> tuple[TimedSpec, list[str]]:
        raise TSGError("This is the spec of the whole chain. Take one clip's part with TSG Clip Spec.")

    @property
    def joins(self) -> list[float]:
        """In seconds: the last frame of each clip but the last."""
        return [float(self.joined_clock.time(link.adds[-1])) for link in self.links[:-1]]

    def length_after(self, clips: int) -> int:
        """The frames of the first `clips` clips, joined."""
        return self.links[clips - 1].end

    def part(self, number: int) -> Part:
        if not 1 <= number <= len(self.parts):
            raise TSGError(
                f"There is no clip {number}: {self.length} frames make clips 1 to {len(self.parts)}. "
                "Choose one of those, or raise Temporal Spec's length, which is the finished video's."
            )
        return self.parts[number - 1]

    def next_clip(self, frames_so_far: int, frames: int) -> int:
        """The number of the clip that follows a video of this length. It must have `frames` frames."""
        ends = [self.length_after(clips) for clips in range(1, len(self.links))]
        if frames_so_far not in ends:
            fitting = f"one of {', '.join(map(str, ends))}" if ends else "none, since the spec fits one clip"
            raise TSGError(
                f"No clip follows {frames_so_far} frames; the lengths that one follows are {fitting}. Join "
                "the clips in order, and set Temporal Spec's length to that of the finished video."
            )
        number = ends.index(frames_so_far) + 2
        if frames != (length := self.links[number - 1].length):
            raise TSGError(
                f"Clip {number} should have {length} frames and has {frames}, which would shift every later "
                "time. Wire TSG Clip Spec's length to its latent, and do not trim its frames."
            )
        return number

    def clip_to_redo(self, labels: Mapping[str, Sequence[bool | None]], failed: Iterable[int]) -> int | None:
        """The latest clip from which the chain can be made again so that the failed lines hold.

        `labels` are on this spec's clock, and `failed` are line numbers. An unclear label counts against.
        """
        numbers = set(failed)
        lines = [line for line in self.spec.requirements if line.line in numbers]
        return min((self._at_fault(line.formula, line.line, labels) for line in lines), default=None)

    def _at_fault(self, formula: Formula, line: int, labels: Mapping[str, Sequence[bool | None]]) -> int:
        for link, part in reversed(list(zip(self.links, self.parts, strict=True))):
            first = link.adds.start
            mended = Plan(
                {name: (*labels[name][:first], *row[first:]) for name, row in self.plan.rows.items()}
            )
            seen = Plan({name: self._as_seen(link, name, labels[name]) for name in self.plan.rows})
            duties = [own.formula for own in part.spec.requirements if own.line == line]
            failed = any(0 not in assured(duty, seen, link.clock) for duty in duties)
            if failed and 0 in assured(formula, mended, self.joined_clock):
                return part.number
        return 1

    def _as_seen(self, link: Link, name: str, labels: Sequence[bool | None]) -> tuple[bool | None, ...]:
        """The frames that a clip takes over are not its doing, so they count as planned."""
        return (*[self.plan.rows[name][link.adds.start - 1]] * link.lead, *link.row(labels)[link.lead :])


def _sentences_change_after_joins(spec: Spec, clock: Clock, joins: set[int]) -> Spec:
    """The earlier sentence keeps a join's frame, so that no clip ends on a flash of the next one."""

    def spans(formula: Formula) -> list[Always]:
        return [part for part in operands_of(formula, And) if isinstance(part, Always)]

    def moved(span: Always) -> Always:
        first, last = clock.offsets(span.interval)
        if first > last or joins.isdisjoint((first, last + 1)):
            return span
        return replace(span, interval=between(clock, first + (first in joins), last + (last + 1 in joins)))

    sentences = [line for line in spec.requirements if line.shape == "sentence"]
    windows = [clock.offsets(span.interval) for line in sentences for span in spans(line.formula)]
    joins = joins - {first for first, last in windows if first == last}
    lines = [
        replace(line, formula=And(tuple(map(moved, spans(line.formula))))) if line in sentences else line
        for line in spec.requirements
    ]
    return replace(spec, requirements=tuple(lines))
