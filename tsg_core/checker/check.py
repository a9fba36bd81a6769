"""The one check of a clip against a spec. The nodes, the command, Retry and the chain all come through it."""

from collections.abc import Sequence
from dataclasses import replace

from ..chain.whole import ChainedSpec
from ..chain.wording import describe_redo
from ..errors import TSGError
from ..language.spec import Spec
from ..logic.grid import Unclear
from ..media.clip import Clip, Footage
from ..models.timed import TimedSpec
from .brief import brief_failure
from .cache import unwrapped
from .inspection import Inspection
from .labels import Labeller, Progress
from .report import Answer, Report
from .steered import sample
from .verdict import TREATMENTS, judge, require_tolerance
from .video_qa.files import question_frames
from .video_qa.injection import Injection
from .video_qa.questions import Question
from .vlm import VLM


def check(
    video: Footage | Clip,
    spec: Spec | TimedSpec,
    labeller: Labeller,
    *,
    samples: int = 0,
    unclear: Unclear = "absent",
    tolerance: float = 0.0,
    questions: Sequence[Question] = (),
    injection: Injection | None = None,
    paper: bool = False,
    brief: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Judges the frames that the sampler steered, or with `paper` the clip's samples (Appendix E.6).

    A Clip is already sampled; of Footage, `samples` evenly spaced frames are looked at first. `unclear` picks
    the treatment that decides the verdict, and an event may be `tolerance` seconds early or late. `brief`
    stops at the first proof of a failure, and then the report's `finish` gives the whole one.
    """
    if unclear not in TREATMENTS:
        raise TSGError(f"Unclear labels are treated as one of {', '.join(TREATMENTS)}, not {unclear!r}.")
    require_tolerance(tolerance)
    clip = video if isinstance(video, Clip) else sample(video, spec, samples)
    seen = Inspection(clip, spec, labeller, progress, paper)  # refuses a spec that does not fit the clip

    def in_full() -> Report:
        answers, cautions = _answers(labeller, clip, questions, injection)
        report = judge(seen, unclear=unclear, questions=answers, tolerance=tolerance)
        return _with_clip_to_redo(replace(report, warnings=(*report.warnings, *cautions)), spec)

    failure = brief_failure(seen, unclear, tolerance) if brief else None
    return replace(failure, finish=in_full) if failure else in_full()


def _answers(
    labeller: Labeller, clip: Clip, questions: Sequence[Question], injection: Injection | None
) -> tuple[list[Answer], tuple[str, ...]]:
    """The answers of the labeller's own model, and warnings for the report."""
    if not questions:
        unused = "The profile was not used: injection applies to whole-clip questions, not to frame labels."
        return [], (unused,) if injection else ()
    vlm = getattr(unwrapped(labeller), "vlm", None)
    if not isinstance(vlm, VLM):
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
    if number is None:
        return report
    return replace(report, redo_clip=number, warnings=(describe_redo(spec, number), *report.warnings))
