"""What a check finds beyond the labels of the frames: the cuts and the speech."""

from dataclasses import dataclass, field

from ..language.dialogue import dialogue_in, is_only_speech
from ..language.prompt import sentence_text
from ..language.spec import Spec
from ..models import TimedSpec
from .cuts import find_jumps, judge_cuts, unchecked_cuts
from .findings import Finding
from .inspection import Inspection
from .speech.listener import Listener, Word
from .speech.verdict import Hearing, language_of, lines_due


@dataclass
class Beyond:
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cuts: tuple[float, ...] | None = None
    spare_cuts: list[float] = field(default_factory=list)  # those that start no shot
    heard: tuple[Word, ...] | None = None
    unchecked: bool = False  # there is dialogue, and nothing listened to it


def beyond_the_picture(
    seen: Inspection, spec: Spec | TimedSpec, listener: Listener | None, tolerance: float
) -> Beyond:
    found, plain = Beyond(), spec.spec if isinstance(spec, TimedSpec) else spec
    _add_cuts(found, seen, plain, tolerance)
    _add_speech(found, seen, plain, listener, tolerance)
    return found


def _add_cuts(found: Beyond, seen: Inspection, spec: Spec, tolerance: float) -> None:
    clock = seen.grid.clock
    if seen.thumbnails is None:
        found.findings += unchecked_cuts(spec, clock)
        return
    jumps = find_jumps(seen.thumbnails, seen.clip.rate)
    found.cuts = tuple(jump.seconds for jump in jumps if jump.is_cut)
    findings, found.spare_cuts = judge_cuts(spec, clock, jumps, tolerance)
    found.findings += findings


def _add_speech(
    found: Beyond, seen: Inspection, spec: Spec, listener: Listener | None, tolerance: float
) -> None:
    clip, due = seen.clip, lines_due(spec, seen.grid.clock)
    if not due:
        # A spoken line that lies mostly in another clip of a chain has no time in this one.
        if any(each.sentence and dialogue_in(sentence_text(each)) for each in spec.vocabulary.values()):
            found.unchecked = True
            found.warnings.append("The spoken words were not checked. Check them in the joined video.")
        return
    sound = clip.footage and clip.footage.sound
    if listener and sound:
        hearing = Hearing(listener, sound, float(clip.length / clip.rate), language_of(due))
        found.findings += (hearing.judge(each, tolerance) for each in due)
        found.heard = tuple(hearing.words)
        return
    found.unchecked = True
    cause = "the clip has no sound" if listener else "no speech model was given"
    found.warnings.append(f"The spoken words were not checked, since {cause}.")
    # Whoever gave a speech model wants the words heard. Of a sentence that is only speech, nothing is known.
    looked_at = {line.line for line in seen.grid.spec.requirements}
    for each in due:
        if listener or (each.line and each.line.line not in looked_at and is_only_speech(each.line.sentence)):
            found.findings.append(each.finding("cannot tell", f"{each.quoted} was not checked."))
