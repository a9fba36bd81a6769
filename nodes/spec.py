"""The Temporal Spec node."""

from typing import Any

from comfy_api.latest import io

from ..tsg_core.chain.duration import first_clip
from ..tsg_core.errors import SpecError, TSGError
from ..tsg_core.language.spec import Spec
from ..tsg_core.models import DEFAULT_MODEL, MODELS, TimedSpec, VideoModel, model_named
from .host.notices import tell
from .host.rerun.clips import job_has_long_video

SpecSocket = io.Custom("TSG_SPEC")


def _length_of(samples: Any, model: VideoModel) -> int:
    video = samples.unbind()[0] if samples.is_nested else samples
    if video.ndim != 5:
        raise TSGError("This latent is a picture, not a video. Connect the sampler's, or disconnect it.")
    return model.video_length(video.shape[2])


class TemporalSpec(io.ComfyNode):  # type: ignore[misc]
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="TSGTemporalSpec",
            display_name="Temporal Spec",
            category="TSG",
            description="Says what is in the video, and when.",
            has_intermediate_output=True,  # Resends `ui` when the node is cached.
            search_aliases=["timeline", "temporal specification"],
            inputs=[
                io.String.Input(
                    "text",
                    multiline=True,
                    dynamic_prompts=False,  # It would cut lines at `//`. The editor resolves wildcards.
                    default="dog throughout\ncat appears between 2s and 3s",
                    tooltip="One requirement a line, such as `cat enters at 2s`, whose cat must be in the "
                    "prompt, or `0-2s: a baker kneads dough`, which is added to the prompt for you.",
                ),
                io.Int.Input(
                    "length",
                    default=81,
                    min=1,
                    max=16384,
                    step=4,
                    tooltip="Frames in one clip. It must equal the length of the latent that is sampled.",
                ),
                io.Float.Input(
                    "fps",
                    default=16.0,
                    min=0.01,
                    max=1000.0,
                    step=1.0,
                    round=0.001,
                    tooltip="Frames a second: 24 for Wan 2.2 5B, 16 for the other Wan models.",
                ),
                io.Combo.Input(
                    "model",
                    options=list(MODELS),
                    default=DEFAULT_MODEL.name,
                    optional=True,
                    tooltip="The family of the video model, which decides the frames that can be timed.",
                ),
                io.String.Input(
                    "prompt",
                    multiline=True,
                    dynamic_prompts=True,
                    default="",
                    optional=True,
                    tooltip="The video's prompt. Its shots and times, such as `0-2s: a boy runs`, are "
                    "steered where they stand.",
                ),
                io.Float.Input(
                    "duration",
                    default=0.0,
                    min=0.0,
                    max=3600.0,
                    step=1.0,
                    round=0.001,
                    optional=True,
                    tooltip="Seconds of the finished video, which TSG Long Video makes from clips of at most "
                    "length frames. 0 makes one clip.",
                ),
                io.Latent.Input(
                    "latent", optional=True, tooltip="The empty video. If it is given, it sets length."
                ),
            ],
            outputs=[
                SpecSocket.Output("spec", tooltip="For TSG Text Encode and Spec Checker."),
                io.Int.Output(
                    "length", tooltip="Connect it to the latent's length, so the two always agree."
                ),
                io.Float.Output("fps", tooltip="Connect it to Create Video's fps, so seconds stay seconds."),
                io.String.Output("prompt", tooltip="The prompt as it came, for the node that encodes it."),
            ],
        )

    @classmethod
    def validate_inputs(cls, text: str | None = None, prompt: str | None = "") -> bool | str:
        """Reject a typing mistake as the job is queued, before any model loads. A linked input is None."""
        try:
            # An input that is not known yet may hold all the timing.
            Spec.parse("true" if text is None else str(text), "…" if prompt is None else str(prompt))
        except SpecError as error:
            return str(error)
        return True

    @classmethod
    def fingerprint_inputs(cls, **_: object) -> bool:
        """So that a duration is refused even if the node that served it is removed after a job."""
        return job_has_long_video()

    @classmethod
    def execute(
        cls,
        text: str,
        length: int,
        fps: float,
        model: str = DEFAULT_MODEL.name,
        prompt: str = "",
        duration: float = 0.0,
        latent: Any = None,
    ) -> io.NodeOutput:
        length = length if latent is None else _length_of(latent["samples"], model_named(model))
        spec = TimedSpec(Spec.parse(text, prompt), length, fps, model_named(model))
        # The editor cannot know the values of linked inputs until it is told.
        used = {
            "tsg_spec": [{"text": text, "length": length, "fps": fps, "prompt": prompt, "duration": duration}]
        }
        if not duration:
            return io.NodeOutput(spec, length, fps, prompt, ui=used)
        if not job_has_long_video():
            raise TSGError(
                "Only the first clip would be made. Put TSG Long Video between VAE Decode and the node that "
                "saves the video, or set duration to 0."
            )
        first = first_clip(spec, duration)
        for warning in first.chain.grid().warnings():
            tell(None, warning, warn=True)
        return io.NodeOutput(first, first.length, fps, first.prompts[0], ui=used)


NODES = [TemporalSpec]
