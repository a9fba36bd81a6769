"""The Spec Checker node, and the inputs and outputs that the other checking nodes share with it."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from comfy_api.latest import io, ui
from PIL import Image

from ..tsg_core.checker.cache import CachedLabeller, MemoryStore
from ..tsg_core.checker.check import TREATMENTS, check, grid_for
from ..tsg_core.checker.labels import Labeller
from ..tsg_core.checker.picture import draw_report
from ..tsg_core.checker.report import Report
from ..tsg_core.checker.video_qa.checking import put_questions
from ..tsg_core.checker.video_qa.profile import Profile
from ..tsg_core.checker.video_qa.questions import parse_questions
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.checker.yes_no import YesNoLabeller
from ..tsg_core.errors import TSGError
from ..tsg_core.logic.grid import Unclear
from ..tsg_core.media.clip import MAX_SAMPLES, SAMPLES, Clip
from ..tsg_core.models import TimedSpec
from .host.checking.clips import as_tensor, clip_inputs, sample_input
from .host.notices import tell
from .host.progress import progress_bar
from .labellers import LabellerSocket
from .spec import SpecSocket
from .video_question import injection_inputs, injection_of, question_frames
from .vlm import VLMSocket

# ComfyUI reruns a checker when its spec changes. The labels do not depend on the timing, and are kept here.
_LABELS = MemoryStore()


def checking_inputs() -> list[io.Input]:
    return [
        SpecSocket.Input("spec", tooltip="From Temporal Spec."),
        io.MultiType.Input(
            "labeller", [LabellerSocket, VLMSocket], tooltip="From TSG Load VLM, or any TSG labeller."
        ),
        io.Int.Input(
            "frames",
            default=SAMPLES,
            min=2,
            max=MAX_SAMPLES,
            tooltip="How many evenly spaced frames to look at. The paper uses 21.",
        ),
        io.Combo.Input(
            "unclear",
            options=list(TREATMENTS),
            tooltip="How an unclear label counts. absent: as not there. conservative: against the clip. "
            "optimistic: in its favour.",
        ),
    ]


def verdict_outputs(report: str) -> list[io.Output]:
    return [
        io.Boolean.Output("satisfied", tooltip="Whether the clip meets the whole spec."),
        io.Float.Output("score", tooltip="From 0 to 1, for ranking clips. Above 0.5 means satisfied."),
        io.String.Output("report", tooltip=report),
        io.Image.Output("picture", tooltip="The frames, what was required and what was seen."),
    ]


def as_labeller(source: Labeller | VLM) -> Labeller:
    return CachedLabeller(YesNoLabeller(source) if isinstance(source, VLM) else source, _LABELS)


def present(report: Report, picture: Image.Image, data: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The values of `verdict_outputs`, and what the front end and /history get."""
    image = as_tensor([picture])
    shown = {"satisfied": [report.satisfied], "text": [report.summary()], "tsg_report": [report.to_dict()]}
    values = [report.satisfied, report.score, json.dumps(data, indent=2, ensure_ascii=False), image]
    return values, {**ui.PreviewImage(image).as_dict(), **shown}


class SpecChecker(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGSpecChecker",
            display_name="Spec Checker",
            category="TSG",
            description="Looks at a clip and says whether it meets the spec, and where it does not.",
            is_output_node=True,
            inputs=[
                *checking_inputs(),
                *clip_inputs(),
                io.Float.Input(
                    "fps",
                    default=0.0,
                    min=0.0,
                    max=1000.0,
                    optional=True,
                    advanced=True,
                    tooltip="The clip's frame rate. 0 takes the video's own, or the spec's for images.",
                ),
                io.String.Input(
                    "questions",
                    default="",
                    multiline=True,
                    dynamic_prompts=False,
                    optional=True,
                    placeholder="Questions about the whole clip, such as: Does the door open? yes",
                    tooltip="Yes-or-no questions about the whole clip, one a line, each followed by the "
                    "answer that it must get. They join the verdict, and need a VLM.",
                ),
                *injection_inputs(),
            ],
            outputs=verdict_outputs("The report, as JSON."),
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls,
        spec: TimedSpec,
        labeller: Labeller | VLM,
        frames: int = SAMPLES,
        unclear: Unclear = "absent",
        video: Any = None,
        images: Any = None,
        fps: float = 0.0,
        questions: str = "",
        profile: Profile | None = None,
        beta: float = -1.0,
    ) -> io.NodeOutput:
        clip = _sample(spec, video, images, frames, fps)
        grid_for(clip, spec.spec)  # a spec that does not fit is refused before any question is asked
        judge, whole = as_labeller(labeller), partial(question_frames, video, images, fps, spec.fps)
        answers, cautions = put_questions(
            judge, whole, parse_questions(questions), injection_of(profile, beta)
        )
        report = check(clip, spec.spec, judge, unclear=unclear, questions=answers, progress=progress_bar())
        report = replace(report, warnings=(*report.warnings, *cautions))
        if abs(clip.seconds - spec.seconds) > 1 / spec.fps:
            caution = (
                f"The spec was written for {float(spec.seconds):g} s and this clip lasts "
                f"{float(clip.seconds):g} s. Its times were taken as written; check the length and the fps."
            )
            report = replace(report, warnings=(*report.warnings, caution))
        tell(cls.hidden.unique_id, report.headline, warn=not report.satisfied)
        values, shown = present(report, draw_report(report), report.to_dict())
        return io.NodeOutput(*values, ui=shown)


def _sample(spec: TimedSpec, video: Any, images: Any, frames: int, fps: float) -> Clip:
    clip = sample_input(video, images, frames, fps, spec.fps)
    clips, rest = divmod(clip.length, spec.length)
    if images is not None and clips > 1 and not rest and not fps:
        raise TSGError(
            f"These {len(images)} images look like a batch of {clips} clips of {spec.length} frames. Use TSG "
            "Pick Best for a batch, or set fps if they are one clip."
        )
    return clip


NODES = [SpecChecker]
