"""The one check of a clip against a spec. The nodes, the command, Retry and the chain all come through it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from ..chain.whole import ChainedSpec
from ..chain.wording import describe_redo
from ..errors import TSGError
from ..language.spec import Spec
from ..media.clip import Clip, Footage
from ..models.timed import TimedSpec
from .actions import vlm_of
from .beyond import Beyond, beyond_the_picture
from .brief import brief_failure
from .cuts import unasked
from .inspection import Inspection
from .labels import Labeller, Progress
from .report import CANNOT_TELL, Answer, Report, Treatment
from .speech.listener import Listener
from .steered import sample
from .verdict import TREATMENTS, judge, require_tolerance
from .video_qa.files import question_frames
from .video_qa.injection import Injection
from .video_qa.questions import Question


def check(
    video: Footage | Clip,
    spec: Spec | TimedSpec,
    labeller: Labeller,
    *,
    samples: int = 0,
    unclear: Treatment | None = None,
    tolerance: float = 0.0,
    questions: Sequence[Question] = (),
    injection: Injection | None = None,
    listener: Listener | None = None,
    picture_only: bool = False,
    paper: bool = False,
    brief: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Judges the picture, the cuts and the speech, or with `paper` only the clip's samples (Appendix E.6).

    A Clip is already sampled; of Footage, `samples` evenly spaced frames are looked at first. `unclear` picks
    the treatment that decides the verdict, and an event may be `tolerance` seconds early or late. `brief`
    stops at the first proof of a failure, and then the report's `finish` gives the whole one.
    """
    unclear = unclear or ("absent" if paper else CANNOT_TELL)
    if unclear not in TREATMENTS:
        raise TSGError(f"Unclear labels are treated as one of {', '.join(TREATMENTS)}, not {unclear!r}.")
    require_tolerance(tolerance)
    clip = video if isinstance(video, Clip) else sample(video, spec, samples)
    seen = Inspection(clip, spec, labeller, progress, paper)  # refuses a spec that does not fit the clip

    def in_full() -> Report:
        answers, cautions = _answers(labeller, clip, questions, injection)
        beyond = Beyond() if paper or picture_only else beyond_the_picture(seen, spec, listener, tolerance)
        report = judge(
            seen, unclear=unclear, questions=answers, tolerance=tolerance, findings=beyond.findings
        )
        cuts = unasked(beyond.spare_cuts, report.grid, report.judged)
        warnings = (*report.warnings, *beyond.warnings, *cuts, *cautions)
        report = replace(report, heard=beyond.heard, cuts=beyond.cuts, words_unchecked=beyond.unchecked)
        return _with_clip_to_redo(replace(report, warnings=warnings), spec)

    failure = brief_failure(seen, unclear, tolerance) if brief else None
    return replace(failure, finish=in_full) if failure else in_full()


def _answers(
    labeller: Labeller, clip: Clip, questions: Sequence[Question], injection: Injection | None
) -> tuple[list[Answer], tuple[str, ...]]:
    """The answers of the labeller's own model, and warnings for the report."""
    if not questions:
        unused = "The profile was not used: injection applies to whole-clip questions, not to frame labels."
        return [], (unused,) if injection else ()
    if not (vlm := vlm_of(labeller)):
        raise TSGError(
            f"Questions about the whole clip need a vision-language model (VLM), and the labeller is "
            f"{labeller.name}. Label with a VLM, or remove the questions."
        )

    from .video_qa.ask import PLAIN, answer_questions

    frames = question_frames(clip.footage) if clip.footage else clip
    return answer_questions(vlm, frames, questions, injection), () if injection else (PLAIN,)


def _with_clip_to_redo(report: Report, spec: Spec | TimedSpec) -> Report:
    """Names the clip of a chain to make again. A video of another length is not that chain's."""
    if not isinstance(spec, ChainedSpec) or report.grid.clock != spec.clock():
        return report
    doubt = False if report.unclear == "absent" else None
    labels = {name: [doubt if seen is None else seen for seen in row] for name, row in report.judged.items()}
    number = spec.clip_to_redo(labels, (line.line for line in report.lines if not line.holds))
    missed = (each.wanted[0] for each in report.sound_and_cuts if each.outcome != "satisfied")
    number = min(
        filter(None, (number, *(bisect_right(spec.joins, start) + 1 for start in missed))), default=None
    )
    if number is None:
        return report
    return replace(report, redo_clip=number, warnings=(describe_redo(spec, number), *report.warnings))
