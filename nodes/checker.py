"""The Spec Checker node, and the inputs and outputs that the other checking nodes share with it."""

import json
from dataclasses import replace
from typing import Any

from comfy_api.latest import io, ui
from PIL import Image

from ..tsg_core.checker.cache import CachedLabeller, MemoryStore
from ..tsg_core.checker.check import check
from ..tsg_core.checker.labels import Labeller
from ..tsg_core.checker.picture import draw_report
from ..tsg_core.checker.report import CANNOT_TELL, Report, Treatment
from ..tsg_core.checker.speech.listener import Listener
from ..tsg_core.checker.steered import batch_size
from ..tsg_core.checker.verdict import TREATMENTS
from ..tsg_core.checker.video_qa.profile import Profile
from ..tsg_core.checker.video_qa.questions import parse_questions
from ..tsg_core.checker.vlm import VLM
from ..tsg_core.checker.yes_no import YesNoLabeller
from ..tsg_core.errors import TSGError
from ..tsg_core.media.clip import MAX_SAMPLES
from ..tsg_core.models import TimedSpec
from ..tsg_core.takes.verdicts import Checked
from .host.checking.clips import as_sound, as_tensor, clip_inputs, input_footage
from .host.notices import log
from .host.progress import progress_bar
from .host.results.check_panel import show_check, show_take
from .labellers import LabellerSocket
from .spec import SpecSocket
from .speech import SpeechSocket
from .video_question import injection_inputs, injection_of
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
            default=0,
            min=0,
            max=MAX_SAMPLES,
            tooltip="0 looks at the frames that the sampler steered. Any other number looks at that many "
            "evenly spaced frames first; the verdict is still on the steered ones.",
        ),
        io.Combo.Input(
            "unclear",
            options=list(TREATMENTS),
            tooltip="What an unclear label does. cannot-tell: the clip passes only if the labels show it, "
            "or at most an entrance is unclear. conservative: not even that. optimistic: it counts for the "
            "clip. absent, which older graphs hold, is now cannot-tell.",
        ),
    ]


def question_inputs() -> list[io.Input]:
    return [
        io.String.Input(
            "questions",
            default="",
            multiline=True,
            dynamic_prompts=False,
            optional=True,
            placeholder="Questions about the whole clip, such as: Does the door open? yes",
            tooltip="Yes-or-no questions about the whole clip, one a line, each followed by the answer that "
            "it must get. They join the verdict, and need a VLM.",
        ),
        *injection_inputs(),
    ]


def tolerance_input() -> io.Input:
    return io.Float.Input(
        "tolerance",
        default=0.0,
        min=0.0,
        max=60.0,
        step=0.05,
        optional=True,
        tooltip="How many seconds early or late something may appear or leave, and still pass.",
    )


def speech_inputs(lazy: bool = False) -> list[io.Input]:
    return [
        io.Audio.Input("audio", optional=True, lazy=lazy, tooltip="The clip's sound, for its dialogue."),
        SpeechSocket.Input("speech_model", optional=True, tooltip="From TSG Load Speech Model."),
    ]


def treatment_of(stored: Treatment) -> Treatment:
    """Graphs hold `absent` because it was the default, and it passes clips in which nothing was seen."""
    return CANNOT_TELL if stored == "absent" else stored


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
                *question_inputs(),
                tolerance_input(),
                *speech_inputs(),
            ],
            outputs=verdict_outputs("The report, as JSON."),
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls,
        spec: TimedSpec,
        labeller: Labeller | VLM,
        frames: int = 0,
        unclear: Treatment = CANNOT_TELL,
        video: Any = None,
        images: Any = None,
        fps: float = 0.0,
        questions: str = "",
        profile: Profile | None = None,
        beta: float = -1.0,
        tolerance: float = 0.0,
        audio: Any = None,
        speech_model: Listener | None = None,
    ) -> io.NodeOutput:
        footage = input_footage(video, images, fps, spec.fps)
        if not fps and (clips := batch_size(footage, spec)) > 1:
            raise TSGError(
                f"These {footage.length} frames look like a batch of {clips} clips of "
                f"{footage.length // clips} frames. Use TSG Pick Best for a batch, or set fps if they are "
                "one clip."
            )
        footage = replace(footage, sound=as_sound(audio)) if audio else footage
        report = check(
            footage,
            spec,
            as_labeller(labeller),
            samples=frames,
            unclear=treatment_of(unclear),
            listener=speech_model,
            tolerance=tolerance,
            questions=parse_questions(questions),
            injection=injection_of(profile, beta),
            progress=progress_bar(),
        )
        log(report.headline, warn=not report.satisfied)
        show_check(cls.hidden.unique_id, report)
        show_take(footage, spec, [Checked(data := report.to_dict())])
        values, shown = present(report, draw_report(report), data)
        return io.NodeOutput(*values, ui=shown)


NODES = [SpecChecker]
